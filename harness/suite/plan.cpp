#include "suite/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "core/files.h"
#include "core/units.h"
#include "suite/capabilities.h"
#include "suite/combinations.h"
#include "suite/device_expansion.h"
#include "suite/expect_entries.h"
#include "suite/footprint.h"
#include "suite/variants.h"
#include "workload/roles.h"

namespace gpubench {
namespace {

// Beyond any machine's, for a device that did not say what it has.
constexpr double kUnknownMemoryBytes = 0x1p46;

void exclude(Case& item, Status status, Note reason) {
  if (item.status != Status::ok) return;
  item.status = status;
  item.reason = std::move(reason);
}

// Any other value of a dtype parameter is a format of storage, which kernels decode on every
// device.
bool holds_dtype(const Case& item, const ParamSpec& spec) {
  return spec.type == ParamType::dtype &&
         std::ranges::count(kEnumNames<Dtype>, item.params.text(spec.name)) != 0;
}

void fit_dtypes(Case& item, const Benchmark& benchmark, const DeviceInfo& device) {
  for (const ParamSpec& spec : benchmark.workload->schema().params) {
    if (!holds_dtype(item, spec)) continue;
    const auto requested = item.params.choice<Dtype>(spec.name);
    DtypeDecision decision =
        apply_dtype_policy(device, requested, benchmark.on_unsupported, spec.choices);
    if (!decision.dtype) {
      exclude(item,
              benchmark.on_unsupported == OnUnsupported::fail ? Status::failed : Status::skipped,
              {"unsupported_dtype", decision.reason});
    } else if (*decision.dtype != requested) {
      const std::string used(name_of(*decision.dtype));
      item.substitutions.push_back(
          {std::string(spec.name), item.params.text(spec.name), used, decision.reason});
      item.params.set(spec.name, used);
    } else if (!decision.reason.empty()) {
      item.warnings.push_back({"emulated_dtype", "emulated, since " + decision.reason});
    }
  }
}

// A user's kernel has instructions of its own, and work without arithmetic converts nothing.
void check_emulation(Case& item, const Benchmark& benchmark, const DeviceInfo& device) {
  if (item.recipe || item.work.flop_count == 0 || item.traits.on_matrix_units) return;
  for (const ParamSpec& spec : benchmark.workload->schema().params) {
    if (!holds_dtype(item, spec)) continue;
    if (const auto reason =
            emulation_by_our_kernels(device, item.params.choice<Dtype>(spec.name))) {
      item.warnings.push_back({"emulated_dtype", *reason});
    }
  }
}

void fit_timer(Case& item, const Traits& traits, const DeviceInfo& device) {
  MeasureSettings& measure = item.measure;
  // No other timer measures the same thing, so none stands in for it.
  if (measure.timer == TimerKind::cupti) {
    if (device.backend != "cuda") {
      exclude(item, Status::failed,
              {"bad_timer", "the cupti timer needs a CUDA device, and this is " + device.id});
    }
    return;
  }
  if (!measure.timer_forced && device.confidential) measure.timer = TimerKind::globaltimer;
  if (!measure.timer_forced && traits.host_timed) measure.timer = TimerKind::host;
  const bool has_timer = measure.timer == TimerKind::event ? device.has_events : device.has_clock();
  if (measure.timer != TimerKind::host && !has_timer) {
    if (measure.timer_forced) {
      item.warnings.push_back(
          {"timer_unavailable", fmt::format("{} has no {} timer, so the host's clock is used",
                                            device.id, name_of(measure.timer))});
    }
    measure.timer = TimerKind::host;
  }
}

void fit_measure(Case& item, const Traits& traits, const DeviceInfo& device) {
  MeasureSettings& measure = item.measure;
  if (measure.launch == LaunchMode::graph && !(device.has_graphs && traits.capturable)) {
    item.warnings.push_back(
        {"graph_unavailable", device.has_graphs
                                  ? "a graph cannot replay this work, so it is launched on a stream"
                                  : device.id + " has no graphs, so this is launched directly"});
    measure.launch = LaunchMode::stream;
  }
  if (measure.launch == LaunchMode::graph && device.graphs_wait_for_host) {
    item.warnings.push_back({"graph_host_callback",
                             "HIP ends a graph by waiting for a callback on the host, which each "
                             "sample includes; compare it with 'launch: stream'"});
  }
  if (const Params::Entry* heating = find_param(item, ParamRole::heating);
      heating != nullptr && item.params.real(heating->first) > 0) {
    measure.warmup_launches.reset();
    measure.warmup_seconds = item.params.real(heating->first);
  }
  if (!traits.batchable) {
    if (measure.launches_per_sample.value_or(1) > 1) {
      item.warnings.push_back(
          {"not_batched", "a second launch would not do the same work, so a sample has only one"});
    }
    measure.launches_per_sample = 1;
  }
  if (measure.cache == CacheState::cold) {
    if (measure.launches_per_sample.value_or(1) > 1) {
      item.warnings.push_back(
          {"partly_cold", "only the first launch of each sample finds the cache cold"});
    }
    measure.launches_per_sample = measure.launches_per_sample.value_or(1);
  }
}

// The median launch does not do the mean work, so a sample is a whole cycle where it can be.
void fit_uneven_launches(Case& item, const Traits& traits) {
  MeasureSettings& measure = item.measure;
  if (traits.uneven_cycle == 1) return;
  measure.launches_per_sample = measure.launches_per_sample.value_or(traits.uneven_cycle);
  if (*measure.launches_per_sample % traits.uneven_cycle == 0) return;
  measure.statistic = Statistic::mean;
  item.warnings.push_back(
      {"uneven_launches",
       fmt::format(
           "launches differ in size and repeat after {0}, so the statistic is the mean, and rates "
           "are right only over whole cycles; give 'samples' as a multiple of {0}",
           traits.uneven_cycle)});
}

void check_memory(Case& item, const Needs& needs, const DeviceInfo& device) {
  const auto check = [&](double own, double sweep, std::int64_t limit, const std::string& where,
                         const char* verb) {
    const double room = limit > 0 ? static_cast<double>(limit) : kUnknownMemoryBytes;
    if (own + sweep <= room) return;
    const std::string more =
        own > room ? "" : " and " + format_bytes(sweep) + " to empty the cache";
    exclude(item, Status::skipped,
            {"too_large",
             fmt::format("needs {} of memory{}, and {} {}", format_bytes(own), more, where,
                         limit > 0 ? verb + format_bytes(room) : "cannot have that much")});
  };
  const double eviction = item.measure.cache == CacheState::cold
                              ? static_cast<double>(cache_bytes_to_evict(device))
                              : 0;
  item.memory_bytes = needs.device_bytes + needs.host_bytes;
  if (device.is_gpu) check(needs.device_bytes, eviction, device.memory_bytes, device.id, "has ");
  check(device.is_gpu ? needs.host_bytes : item.memory_bytes, device.is_gpu ? 0 : 2 * eviction,
        device.host_memory_bytes, "the host", "can spare ");
}

void fit(Case& item, const Benchmark& benchmark, const DeviceInfo& device) {
  fit_dtypes(item, benchmark, device);
  benchmark.workload->resolve(item.params, device);
  Needs needs = benchmark.workload->needs(item.params, device);
  if (needs.obstacle) exclude(item, Status::skipped, *needs.obstacle);
  fit_timer(item, needs.traits, device);
  fit_measure(item, needs.traits, device);
  fit_uneven_launches(item, needs.traits);
  // A batch would only hide the timer's own cost, and a trace has none.
  if (item.measure.timer == TimerKind::cupti && !item.measure.launches_per_sample)
    item.measure.launches_per_sample = 1;
  check_memory(item, needs, device);
  if (const std::int64_t threads = integer_param(item, ParamRole::threads).value_or(0);
      !item.recipe && threads > device.processors) {
    needs.warnings.push_back(
        {"oversubscribed", fmt::format("{} threads share the {} that this process may use", threads,
                                       counted(device.processors, "processor"))});
  }
  item.work = needs.work;
  item.traits = needs.traits;
  check_emulation(item, benchmark, device);
  check_footprint(item, needs, device);
  check_expectations_fit(item, benchmark);
  item.other_gpus = needs.other_gpus;
  std::ranges::move(needs.warnings, std::back_inserter(item.warnings));
}

std::string kernel_hash(const KernelImage* image, const DeviceInfo& device) {
  if (image == nullptr) return "";
  const std::string_view code =
      device.backend == "cuda" ? image->cuda_fatbin : image->hip_code_for(device.arch);
  return code.empty() ? "" : content_hash(code);
}

std::size_t hash_of(const Case& item) {
  std::size_t hash = (item.entry * 1'009) + item.device;
  for (const auto& [name, value] : item.params)
    hash = (hash * 1'000'003) ^ std::hash<Value>()(value);
  return hash;
}

// Only within one benchmark: whoever writes the same work twice wants to see it measured twice.
void share_identical_work(std::vector<Case>& cases) {
  std::unordered_multimap<std::size_t, std::size_t> measured(cases.size());
  // Cases that got what they asked for go first, so that it is the substitute that borrows.
  for (const bool substituted : {false, true}) {
    for (std::size_t i = 0; i < cases.size(); ++i) {
      Case& item = cases[i];
      if (item.status != Status::ok || item.substitutions.empty() == substituted) continue;
      const std::size_t hash = hash_of(item);
      const auto [candidates, stop] = measured.equal_range(hash);
      const auto original = std::find_if(candidates, stop, [&](const auto& candidate) {
        const Case& other = cases[candidate.second];
        return other.entry == item.entry && other.device == item.device &&
               other.params == item.params;
      });
      if (original == stop) {
        measured.emplace(hash, i);
      } else {
        item.same_as = original->second;
      }
    }
  }
}

// A shape's variants are measured in lock step, so they all borrow from one other shape or none
// does.
void keep_variants_together(std::vector<Case>& cases) {
  std::map<std::pair<std::size_t, std::string_view>, std::set<std::string_view>> lenders;
  for (const Case& item : cases) {
    if (!item.variant || item.status != Status::ok) continue;
    if (const std::optional<Variant>& lender = (item.same_as ? cases[*item.same_as] : item).variant)
      lenders[{item.device, item.variant->group}].insert(lender->group);
  }
  for (Case& item : cases) {
    if (item.variant && lenders[{item.device, item.variant->group}].size() > 1)
      item.same_as.reset();
  }
}

}  // namespace

Plan make_plan(const Suite& suite, std::vector<Case> cases, std::vector<DeviceInfo> devices,
               const Machine& machine, const CaseFilter& filter) {
  Plan plan{.name = suite.name, .devices = std::move(devices), .workloads = suite.workloads};
  expand_for_devices(plan, suite, std::move(cases), machine, filter);
  std::map<std::pair<const KernelImage*, std::size_t>, std::string> hashes;
  for (Case& item : plan.cases) {
    const Benchmark& benchmark = suite.benchmarks[item.entry];
    if (item.variant) item.variant->group = id_of(benchmark, without_variant(item.requested));
    if (item.status == Status::ok) fit(item, benchmark, plan.devices[item.device]);
    if (item.status != Status::ok) item.warnings.clear();
    const KernelImage* image = benchmark.workload->schema().image;
    const auto [hash, fresh] = hashes.try_emplace({image, item.device});
    if (fresh) hash->second = kernel_hash(image, plan.devices[item.device]);
    item.kernel_hash = item.recipe ? benchmark.workload->code_hash(item.params) : hash->second;
  }
  share_identical_work(plan.cases);
  keep_variants_together(plan.cases);
  return plan;
}

Case with_candidate(const Benchmark& benchmark, const Case& planned, const Params& values,
                    const DeviceInfo& device) {
  if (planned.reason && planned.reason->code == kUnknownSizeCode) return planned;
  Case item = planned;
  item.status = Status::ok;
  item.reason.reset();
  item.substitutions.clear();
  item.measure = benchmark.measure;
  std::erase_if(item.warnings, [](const Note& note) { return note.code != "no_expectation"; });
  item.params = planned.requested;
  // Paths, sizes and GPUs stay as the plan settled them.
  for (const ParamSpec& spec : benchmark.workload->schema().params) {
    const bool settled =
        spec.type == ParamType::file || spec.type == ParamType::bytes || names_gpu(spec.role);
    const Value* value = planned.params.find(spec.name);
    if (settled && value != nullptr && item.params.has(spec.name))
      item.params.set(spec.name, *value);
  }
  item.params.update(values);
  benchmark.workload->complete(item.params);
  for (const ParamSpec& spec : benchmark.workload->schema().params) {
    const bool settled = (spec.type == ParamType::bytes && !spec.is_method) || names_gpu(spec.role);
    const Value* value = planned.params.find(spec.name);
    if (settled && value != nullptr) item.params.set(spec.name, *value);
  }
  fit(item, benchmark, device);
  if (item.recipe) item.kernel_hash = benchmark.workload->code_hash(item.params);
  if (item.status != Status::ok) item.warnings.clear();
  return item;
}

Interval estimate_duration(const Plan& plan) {
  // Orders of magnitude, which only have to tell seconds from hours.
  constexpr double kGpuWorkerStart = 0.5;
  constexpr double kSetUpBytesPerSecond = 1e9;
  constexpr double kShortestCase = 0.04;
  constexpr int kFewestLaunches = 6;

  Interval total;
  std::vector<int> rounds(plan.devices.size());
  for (const Case& item : plan.cases) {
    if (!item.to_be_measured()) continue;
    const MeasureSettings& measure = item.measure;
    const bool gpu = plan.devices[item.device].is_gpu;
    const double on_gpu = item.traits.on_matrix_units ? 1e14 : 2e12;
    const double flop_per_s = gpu ? on_gpu : 5e10;
    const double launch =
        std::max(std::max(item.work.read_bytes, item.work.written_bytes) / (gpu ? 5e10 : 1e10),
                 item.work.flop_count / flop_per_s);
    const double launches =
        measure.warmup_launches.value_or(0) +
        (1.0 * measure.samples.value_or(kFewestLaunches) * measure.launches_per_sample.value_or(1));
    const double least = kShortestCase + (item.memory_bytes / kSetUpBytesPerSecond) +
                         (launches * launch) + measure.warmup_seconds.value_or(0);
    const int open_ended = (measure.samples ? 0 : 1) + (measure.automatic_warm_up() ? 1 : 0);
    total.low += measure.rounds * least;
    total.high += measure.rounds * ((2 * least) + (open_ended * measure.max_time));
    if (gpu) rounds[item.device] = std::max(rounds[item.device], measure.rounds);
  }
  for (const int workers : rounds) {
    total.low += workers * kGpuWorkerStart;
    total.high += workers * kGpuWorkerStart * 2;
  }
  return total;
}

}  // namespace gpubench

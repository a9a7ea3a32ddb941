#include "run/planning.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/environment.h"
#include "core/stopwatch.h"
#include "core/units.h"
#include "results/selection.h"
#include "run/device_locks.h"
#include "run/interruption.h"
#include "run/round_job.h"
#include "suite/expect_entries.h"
#include "workload/roles.h"

namespace gpubench {
namespace {

std::optional<bool> confidential_override() {
  constexpr const char* kVariable = "GPUBENCH_CONFIDENTIAL_COMPUTE";
  const std::optional<std::string> text = environment(kVariable);
  if (!text) return std::nullopt;
  return at_location({kVariable}, [&] { return parse_bool(*text); });
}

Suite load_with_overrides(const PlanRequest& request, Workloads workloads) {
  Suite suite = load_suite(request.suite, workloads);
  if (const std::optional<std::string> timer = environment("GPUBENCH_TIMER")) {
    override_suite(suite, "measure.timer=" + *timer, {"GPUBENCH_TIMER"});
  }
  for (const Override& change : request.overrides) {
    override_suite(suite, change.assignment, {change.origin});
  }
  if (request.no_skips) {
    for (Benchmark& benchmark : suite.benchmarks) benchmark.required = true;
  }
  return suite;
}

void forget_patterns_that_match(std::vector<std::string>& patterns,
                                const std::vector<Case>& cases) {
  std::erase_if(patterns, [&](const std::string& pattern) {
    const CaseFilter alone{.include = {pattern}};
    return std::ranges::any_of(
        cases, [&](const Case& item) { return alone.admits(item.id, item.benchmark); });
  });
}

// --set or --filter may have left it none.
void mention_idle_expectations(const Suite& suite, const std::vector<Case>& cases,
                               Observer& observer) {
  for (std::size_t entry = 0; entry < suite.benchmarks.size(); ++entry) {
    const auto own = std::ranges::equal_range(cases, entry, {}, &Case::entry);
    if (own.empty() || suite.benchmarks[entry].expect.empty()) continue;
    for (const ExpectEntry* idle : idle_expectations(suite.benchmarks[entry], own)) {
      observer.notice(idle->place.text() +
                      ": this entry of 'expect' applies to no case of this run");
    }
  }
}

// A case that names its GPUs is in every rank's plan, and belongs to the rank whose GPU runs it.
void leave_to_other_ranks(Plan& plan, const Rank& rank) {
  Results results{.plan = plan};
  keep_cases(results, [&](const Case& item) {
    return item.device == 0 || id_without_gpus(item) == item.id ||
           plan.devices[item.device].index >= rank.ranks_on_host.value_or(0);
  });
  if (!results.plan.cases.empty()) plan = std::move(results.plan);
}

}  // namespace

DeviceChoice PlanRequest::device_choice() const {
  return at_location({"--device"}, [&] { return DeviceChoice(device, warp_size); });
}

Machine Surveyor::survey(const BackendNames& backends, double timeout, Observer& observer) {
  constexpr double kWorthMentioning = 5;
  const auto while_waiting = [&observer, timeout, waited = Stopwatch(),
                              mentioned = std::make_shared<bool>()](double /*silence*/) {
    throw_if_interrupted();
    if (waited.seconds() < kWorthMentioning || std::exchange(*mentioned, true)) return;
    observer.notice("waiting up to " + format_duration(timeout) + " for the list of devices");
  };
  Machine machine;
  for (const std::string_view name : backends) {
    const bool has_driver = name != "cpu";
    try {
      auto worker = std::make_unique<Worker>(while_waiting);
      machine.push_back(worker->list_backend(name, has_driver ? timeout : kDefaultDriverTimeout));
      if (name == "cuda" && !machine.back().devices.empty()) driver_holder_ = std::move(worker);
    } catch (const CaseFailure& failure) {
      if (!has_driver) throw CouldNotTell(fmt::format("cannot list devices: {}", failure.what()));
      machine.push_back(
          {.name = std::string(name),
           .state = BackendState::broken,
           .detail = fmt::format("while the driver listed its devices, {}", failure.what())});
    }
  }
  return machine;
}

Machine annotate(Machine machine) {
  const std::optional<bool> confidential = confidential_override();
  for (BackendReport& backend : machine) {
    for (DeviceInfo& device : backend.devices) {
      if (device.backend == "cuda" && confidential) device.confidential = *confidential;
      if (device.confidential) {
        device.notices.emplace_back(
            "Confidential Computing is on, so timer 'auto' is globaltimer, and not events");
      }
      if (std::optional<std::string> notice = capability_notice(device)) {
        device.notices.push_back(std::move(*notice));
      }
    }
  }
  return machine;
}

PlannedSuite plan_suite(const PlanRequest& request, Workloads workloads, const Survey& survey,
                        Observer& observer) {
  const DeviceChoice choice = request.device_choice();
  confidential_override();
  Suite suite = load_with_overrides(request, workloads);
  std::vector<Case> cases = expand_suite(suite, request.filter);
  std::vector<std::string> idle_patterns = request.filter.include;
  forget_patterns_that_match(idle_patterns, cases);
  mention_idle_expectations(suite, cases, observer);

  Machine machine = annotate(survey(suite.required_gpus > 0 ? all_backends() : choice.backends()));
  if (const std::ptrdiff_t gpus = std::ssize(gpus_of(machine)); gpus < suite.required_gpus) {
    throw CouldNotTell(fmt::format("the suite requires {}, and found {} ({})",
                                   counted(suite.required_gpus, "GPU"), gpus,
                                   describe_gpus(machine)));
  }
  const bool by_rank = choice.is_default() && !gpus_of(machine).empty();
  const std::optional<Rank> rank = by_rank ? request.rank : std::nullopt;
  std::vector<DeviceInfo> devices =
      (rank ? DeviceChoice(gpu_for(*rank, gpus_of(machine).size()), request.warp_size) : choice)
          .select(machine);
  if (rank) claim_gpu(*rank, devices.front(), observer);
  if (choice.is_default() && !devices.front().is_gpu) {
    observer.notice(
        fmt::format("no GPU was found ({}), so the CPU is used", describe_gpus(machine)));
  }
  Plan plan = make_plan(suite, std::move(cases), std::move(devices), machine, request.filter);
  if (rank && !rank->has_own_gpus) leave_to_other_ranks(plan, *rank);
  if (request.concurrent && !mark_concurrent(plan)) {
    observer.notice(
        "--concurrent changes nothing here: no case runs on several GPUs, each by itself");
  }
  forget_patterns_that_match(idle_patterns, plan.cases);
  for (const std::string& pattern : idle_patterns) {
    observer.notice("--filter " + in_quotes(pattern) + " selects no case");
  }
  for (const DeviceInfo& device : plan.devices) {
    for (const std::string& notice : device.notices) observer.notice(device.id + ": " + notice);
  }
  return {.plan = std::move(plan), .machine = std::move(machine), .suite = std::move(suite)};
}

}  // namespace gpubench

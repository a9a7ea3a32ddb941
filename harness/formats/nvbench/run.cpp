#include "formats/nvbench/run.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/importing.h"
#include "results/imported.h"

namespace gpubench::nvbench {
namespace {

// The best first.
constexpr std::array kTags{kCold,
                           Tags{"Average GPU Time (Cold)", "GPU Relative Standard Deviation (Cold)",
                                "Number of Samples (Cold)", "Average Global Memory Throughput",
                                TimerKind::event, CacheState::cold},
                           kCpuOnly, kBatch, Tags{"Average GPU Time (Batch)"}};

// NaN if there is none.
double figure_of(const State& state, std::string_view tag) {
  const auto found = state.summaries.find(tag);
  return tag.empty() || found == state.summaries.end() ? NAN : found->second;
}

Case case_of(const State& state, std::map<std::string, std::int64_t>& uses) {
  Params params = state.axes;
  const auto id_of = [&] {
    std::string id = state.benchmark;
    for (const auto& [name, value] : params) id += fmt::format("/{}={}", name, to_text(value));
    return id;
  };
  std::int64_t& repeat = uses[id_of()];
  if (++repeat > 1) {
    params.set("repeat", repeat);
    while (!uses.try_emplace(id_of(), 1).second) params.set("repeat", ++repeat);
  }
  return imported_case(id_of(), state.benchmark, params);
}

Counters counters_of(const State& state) {
  Counters counters = state.own_counters;
  for (const CounterNames& each : kCounters) {
    for (const std::string_view tag : {each.tag, each.old_name}) {
      const double value = figure_of(state, tag);
      if (std::isfinite(value)) counters[std::string(each.counter)] = value;
    }
  }
  return counters;
}

Measurement measurement_of(const State& state, const DeviceInfo& device, Case& item) {
  if (const std::optional<std::string>& reason = state.skip_reason) {
    if (reason->starts_with("Unexpected error")) {
      set_status(item, Status::failed, "fault", *reason);
    } else {
      set_status(item, Status::skipped, "skipped", *reason);
    }
    return {};
  }
  const auto* found = std::ranges::find_if(
      kTags, [&](const Tags& each) { return !std::isnan(figure_of(state, each.mean)); });
  const Tags& tags = found != kTags.end() ? *found : kTags.front();
  item.measure.timer = tags.timer;
  item.measure.cache = tags.cache;
  const double seconds = figure_of(state, tags.mean);
  Measurement measurement = measurement_of_means(item, {&seconds, 1});
  if (item.status != Status::ok) return measurement;
  measurement.scatter =
      scatter_of(figure_of(state, tags.samples), figure_of(state, tags.deviation));
  measurement.counters = counters_of(state);
  // Only the sum of the bytes read and written is known.
  item.work.read_bytes = bytes_from_rate(figure_of(state, tags.bytes_per_s), seconds);
  if (item.work.read_bytes > 0 && tags.timer == TimerKind::event) {
    item.work.peak_bytes_per_s = device.peak_bytes_per_s;
  }
  return measurement;
}

}  // namespace

DeviceInfo gpu(int index, std::string name, const GpuFacts& facts) {
  DeviceInfo device{.id = fmt::format("cuda:{}", index),
                    .backend = "cuda",
                    .index = index,
                    .name = std::move(name),
                    .vendor = Vendor::nvidia,
                    .is_gpu = true,
                    .runs_simt = true,
                    .processors = static_cast<int>(facts.sms),
                    .memory_bytes = facts.memory_bytes,
                    .cache_bytes = facts.cache_bytes};
  if (facts.sm_version > 0) device.arch = fmt::format("sm_{}", facts.sm_version / 10);
  if (facts.peak_bytes_per_s > 0) {
    device.peak_bytes_per_s = static_cast<double>(facts.peak_bytes_per_s);
    device.peak_origin = "as nvbench gives it";
  }
  return device;
}

Results results_of(Run run) {
  Results results = imported_results(kNvbench);
  results.context.command = std::move(run.command);
  run.devices[kHost] = {
      .id = "cpu", .backend = "cpu", .name = "unknown (nvbench)", .processors = 0};
  for (const auto& [index, states] : run.states) {
    const DeviceInfo& device = results.plan.devices.emplace_back(run.devices.at(index));
    std::map<std::string, std::int64_t> ids;
    for (const State& state : states) {
      Case item = case_of(state, ids);
      item.device = results.plan.devices.size() - 1;
      Measurement measurement = measurement_of(state, device, item);
      append_case(results, std::move(item), std::move(measurement));
    }
  }
  return results;
}

}  // namespace gpubench::nvbench

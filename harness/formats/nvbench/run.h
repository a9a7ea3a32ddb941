// What nvbench's JSON and its Markdown have in common.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/results.h"

namespace gpubench::nvbench {

inline constexpr int kHost = -1;

// Absent unless the whole text is one.
template <typename Number>
std::optional<Number> number_from(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// A benchmark with one value of each axis, on one device.
struct State {
  std::string benchmark;
  Params axes;
  std::optional<std::string> skip_reason;
  // By their tags; in files before 2022, by their names.
  std::map<std::string, double, std::less<>> summaries;
  Counters own_counters;  // The summaries that the benchmark itself added.
};

struct Run {
  std::vector<std::string> command;
  std::map<std::int64_t, DeviceInfo> devices;         // Every GPU of the machine, used or not.
  std::map<std::int64_t, std::vector<State>> states;  // By their device, which may be kHost.
};

// A summary that is kept as a counter.
struct CounterNames {
  std::string_view counter;
  std::string_view tag;
  std::string_view old_name;
  std::string_view heading;
};

inline constexpr auto kCounters = std::to_array<CounterNames>({
    {"items_per_second", "nv/cold/bw/item_rate", "Element Throughput", "Elem/s"},
    {"items_per_second", "nv/cpu_only/bw/item_rate", "Element Throughput", "Elem/s"},
    {"dram_utilization", "nv/cupti/dram__throughput.avg.pct_of_peak_sustained_elapsed",
     "Peak Sustained Global Memory Throughput (HW)", "HBWPeak"},
    {"load_efficiency", "nv/cupti/smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct",
     "Global Load Efficiency (HW)", "LoadEff"},
    {"store_efficiency", "nv/cupti/smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct",
     "Global Store Efficiency (HW)", "StoreEff"},
    {"l1_hit_rate", "nv/cupti/l1tex__t_sector_hit_rate.pct", "L1 Cache Hit Rate (HW)", "L1HitRate"},
    {"l2_hit_rate", "nv/cupti/lts__t_sector_hit_rate.pct", "L2 Cache Hit Rate (HW)", "L2HitRate"},
});

// The summaries of one way of measuring.
struct Tags {
  std::string_view mean;
  std::string_view deviation;
  std::string_view samples;
  std::string_view bytes_per_s;
  TimerKind timer = TimerKind::event;
  CacheState cache = CacheState::warm;
};

inline constexpr Tags kCold{"nv/cold/time/gpu/mean", "nv/cold/time/gpu/stdev/relative",
                            "nv/cold/sample_size",   "nv/cold/bw/global/bytes_per_second",
                            TimerKind::event,        CacheState::cold};
inline constexpr Tags kCpuOnly{"nv/cpu_only/time/cpu/mean", "nv/cpu_only/time/cpu/stdev/relative",
                               "nv/cpu_only/sample_size", "nv/cpu_only/bw/global/bytes_per_second",
                               TimerKind::host};
inline constexpr Tags kBatch{"nv/batch/time/gpu/mean"};  // Batches give no deviation.

// What is zero is unknown.
struct GpuFacts {
  std::int64_t sm_version = 0;
  std::int64_t sms = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t cache_bytes = 0;
  std::int64_t peak_bytes_per_s = 0;
};

DeviceInfo gpu(int index, std::string name, const GpuFacts& facts);
Results results_of(Run run);

}  // namespace gpubench::nvbench

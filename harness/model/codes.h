// The codes of reasons, warnings and notes. model/consequences.cpp says what follows from each.
#pragma once

#include <algorithm>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/enum_names.h"

namespace gpubench {

// Nearly every file includes this one, so what a code means is kept where changing it is cheap.
inline constexpr auto kCodeNames = names(
    "above_peak", "algorithm_left_out", "background_ended_early", "bad_launch", "bad_timer",
    "builtin_instead", "changed", "cleared", "clock_varied", "compile_error",
    "confidential_host_memory", "cpu_governor", "crash", "declined", "device_lost",
    "device_unusable", "differs", "drift", "emulated_dtype", "faster", "fault", "few_checks",
    "few_loads", "few_peers", "few_runs", "fewer_concurrent", "filtered", "fits_in_cache",
    "gate_late", "gate_timed_out", "gpus_left_out", "graph_host_callback", "graph_unavailable",
    "hang", "hardware_error", "host_busy", "host_cache_unknown", "identical_code",
    "impossible_rate", "imprecise", "input_changed", "interrupted", "left_out", "long_queue",
    "maybe_cached", "mig", "mps", "near_timer_floor", "newer_baseline", "no_baseline", "no_cudnn",
    "no_expectation", "no_library", "no_numa_node", "no_onednn", "no_peer_access", "no_sensors",
    "no_time", "not_batched", "not_steady", "not_tuned", "numa_unbound", "odd_rounds", "odd_run",
    "other_processes", "out_of_memory", "overlap_unknown", "oversubscribed", "partly_cold",
    "partly_in_cache", "partly_uniform", "pcie_degraded", "peer_absent", "power_limit_lowered",
    "prefetched", "profiler", "replaced", "run_by_few", "same_run", "several_devices",
    "shared_lines", "shared_name", "short_flows", "short_traffic", "short_warmup", "single_process",
    "skipped", "skipped_by_all", "small_pages", "stale_tuning", "step", "stray_work", "throttled",
    "time_converted", "time_limit", "timer_changed", "timer_unavailable", "too_large",
    "turns_differ", "uneven_launches", "unknown_convention", "unknown_signature", "unknown_size",
    "unsupported", "unsupported_dtype", "unused_variable", "unverified", "unwatched_include",
    "weak_check", "whole_turns", "wide_scatter", "wrong_result");

class Code {
 public:
  constexpr Code() = default;
  // A name that kCodeNames lacks does not compile.
  consteval Code(std::string_view name) : name_(name) {
    if (std::ranges::find(kCodeNames, name) == kCodeNames.end()) {
      throw std::invalid_argument("add this code to kCodeNames, and to model/consequences.cpp");
    }
  }
  consteval Code(const char* name) : Code(std::string_view(name)) {}
  constexpr Code(Failure failure) : name_(name_of(failure)) {}

  // From a file, which another release may have written with codes of its own.
  static Code read(std::string_view name);

  [[nodiscard]] constexpr std::string_view name() const { return name_; }
  [[nodiscard]] std::string text() const { return std::string(name_); }
  bool operator==(const Code&) const = default;

 private:
  std::string_view name_;
};

// A remark for people, with a stable code for programs.
struct Note {
  Code code;
  std::string message;

  bool operator==(const Note&) const = default;
};

inline constexpr Code kUnverifiedCode = "unverified";
inline constexpr Code kStrayWorkCode = "stray_work";

inline bool has_code(std::span<const Note> notes, Code code) {
  return std::ranges::find(notes, code, &Note::code) != notes.end();
}

// The case itself is at fault, and not the machine, so retrying is no cure.
bool is_defect(Code reason);

}  // namespace gpubench

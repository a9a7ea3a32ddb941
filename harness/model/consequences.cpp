#include "model/consequences.h"

#include <array>

namespace gpubench {
namespace {

constexpr Consequence kDefect{Severity::failure, ExitStatus::case_failed};
constexpr Consequence kWrongOutput{
    .severity = Severity::failure, .exit_status = ExitStatus::case_failed, .wrong_output = true};
constexpr Consequence kNoAnswer{Severity::failure, ExitStatus::could_not_tell};
constexpr Consequence kDeviceLost{Severity::failure, ExitStatus::could_not_tell, true};
constexpr Consequence kOutOfTime{Severity::cut_off, ExitStatus::could_not_tell, true};
constexpr Consequence kInterrupted{Severity::cut_off, ExitStatus::passed, true};  // The signal's.
constexpr Consequence kSkip{Severity::skip};
constexpr Consequence kLabel{Severity::label};
constexpr Consequence kCaveat{Severity::caveat};
constexpr Consequence kRemark{Severity::remark};

struct Row {
  Code code;
  Consequence consequence;
};

constexpr auto kTable = std::to_array<Row>({
    // The code or its description is wrong.
    {"wrong_result", kWrongOutput},
    {"fault", kDefect},
    {"crash", kDefect},
    {"hang", kDefect},
    {"compile_error", kDefect},
    {"bad_launch", kDefect},
    // The device is.
    {"hardware_error", kWrongOutput},
    // There were samples, but they may be far too short, or of a wrong output.
    {"stray_work", kDefect},
    {"weak_check", kDefect},
    {"impossible_rate", kDefect},
    // This machine cannot give the figure.
    {"out_of_memory", kNoAnswer},
    {"bad_timer", kNoAnswer},
    {"input_changed", kNoAnswer},
    {"device_unusable", kNoAnswer},
    {"background_ended_early", kNoAnswer},
    {"device_lost", kDeviceLost},
    // The case did not run. `on_unsupported` may make a failure of the first.
    {"unsupported_dtype", kSkip},
    {"unsupported", kSkip},
    {"too_large", kSkip},
    {"unknown_size", kSkip},
    {"peer_absent", kSkip},
    {"no_peer_access", kSkip},
    {"no_numa_node", kSkip},
    {"no_cudnn", kSkip},
    {"no_onednn", kSkip},
    {"no_library", kSkip},
    {"declined", kSkip},
    {"skipped", kSkip},
    {"no_time", kSkip},
    {"time_limit", kOutOfTime},
    {"interrupted", kInterrupted},
    // The user chose to have no check.
    {"unverified", kLabel},
    // Every check passed, but there was time for few.
    {"few_checks", kCaveat},
    // The time is noisy, or too long.
    {"not_steady", kCaveat},
    {"short_warmup", kCaveat},
    {"imprecise", kCaveat},
    {"near_timer_floor", kCaveat},
    {"timer_changed", kCaveat},
    {"timer_unavailable", kCaveat},
    {"graph_unavailable", kCaveat},
    {"gate_timed_out", kCaveat},
    {"gate_late", kCaveat},
    {"long_queue", kCaveat},
    {"profiler", kCaveat},
    {"graph_host_callback", kCaveat},
    {"not_batched", kCaveat},
    {"few_loads", kCaveat},
    {"algorithm_left_out", kCaveat},
    {"emulated_dtype", kCaveat},
    {"builtin_instead", kCaveat},
    {"stale_tuning", kCaveat},
    {"not_tuned", kCaveat},
    {"whole_turns", kCaveat},
    // The machine was not at its best, or cannot tell.
    {"throttled", kCaveat},
    {"clock_varied", kCaveat},
    {"power_limit_lowered", kCaveat},
    {"no_sensors", kCaveat},
    {"other_processes", kCaveat},
    {"mps", kCaveat},
    {"mig", kCaveat},
    {"pcie_degraded", kCaveat},
    {"numa_unbound", kCaveat},
    {"cpu_governor", kCaveat},
    {"host_busy", kCaveat},
    {"oversubscribed", kCaveat},
    {"confidential_host_memory", kCaveat},
    {"small_pages", kCaveat},
    // It is the time of what the suite asked for, which a cache or a lighter load may have helped.
    {"uneven_launches", kCaveat},
    {"partly_cold", kCaveat},
    {"fits_in_cache", kCaveat},
    {"partly_in_cache", kCaveat},
    {"host_cache_unknown", kCaveat},
    {"above_peak", kCaveat},
    {"maybe_cached", kCaveat},
    {"prefetched", kCaveat},
    {"shared_lines", kCaveat},
    {"short_traffic", kCaveat},
    {"partly_uniform", kCaveat},
    {"short_flows", kCaveat},
    {"overlap_unknown", kCaveat},
    {"gpus_left_out", kCaveat},
    {"fewer_concurrent", kCaveat},
    {"several_devices", kCaveat},
    // The suite may hold a slip, which the checks of the output would not miss.
    {"unknown_signature", kCaveat},
    {"unused_variable", kCaveat},
    {"unwatched_include", kCaveat},
    {"no_expectation", kCaveat},
    // Another tool's time, which compares only with one of the same convention.
    {"time_converted", kCaveat},
    {"unknown_convention", kCaveat},
    // Of comparisons.
    {"odd_run", kRemark},
    {"changed", kRemark},
    {"drift", kRemark},
    {"step", kRemark},
    {"odd_rounds", kRemark},
    {"identical_code", kRemark},
    {"single_process", kRemark},
    {"few_runs", kRemark},
    {"left_out", kRemark},
    {"same_run", kRemark},
    {"newer_baseline", kRemark},
    {"filtered", kRemark},
    {"no_baseline", kRemark},
    {"turns_differ", kRemark},
    // Of fleets.
    {"differs", kRemark},
    {"faster", kRemark},
    {"shared_name", kRemark},
    {"replaced", kRemark},
    {"cleared", kRemark},
    {"few_peers", kRemark},
    {"run_by_few", kRemark},
    {"skipped_by_all", kRemark},
    {"wide_scatter", kRemark},
});

constexpr bool has_one_row(std::string_view name) {
  return std::ranges::count(kTable, name, [](const Row& row) { return row.code.name(); }) == 1;
}
static_assert(std::ranges::all_of(kCodeNames, has_one_row), "each code needs one consequence");
static_assert(std::ranges::all_of(kEnumNames<Failure>, has_one_row), "each Failure is a code");

}  // namespace

Consequence consequence_of(Code code) {
  const auto* row = std::ranges::find(kTable, code, &Row::code);
  return row != kTable.end() ? row->consequence : kCaveat;
}

bool is_defect(Code reason) {
  return consequence_of(reason).exit_status == ExitStatus::case_failed;
}

}  // namespace gpubench

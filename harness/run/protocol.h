// What the supervisor and a worker say to each other: one JSON object to a line.
//
//   {"order": NAME, "with": VALUE}, answered by any number of {} as heartbeats, and then
//   {"answer": VALUE} or {"failure": NAME, "message": TEXT}. After a failure the worker exits.
//   A worker that keeps in step with others also sends {"waiting": true}, and waits for any line.
#pragma once

#include "formats/json_fields.h"
#include "measure/measure_case.h"
#include "run/recipe_fields.h"

namespace gpubench {

enum class Order : std::uint8_t { list, open, measure, check_timers, describe_library };

template <>
inline constexpr auto kEnumNames<Order> =
    names("list", "open", "measure", "check_timers", "describe_library");

template <>
inline constexpr auto kFields<BackendReport> =
    std::tuple(field("name", &BackendReport::name), field("state", &BackendReport::state),
               field("detail", &BackendReport::detail), field("devices", &BackendReport::devices));

template <>
inline constexpr auto kFields<MeasureSettings> = std::tuple(
    field("timer", &MeasureSettings::timer), field("timer_forced", &MeasureSettings::timer_forced),
    field("cache", &MeasureSettings::cache), field("launch", &MeasureSettings::launch),
    field("statistic", &MeasureSettings::statistic), field("rounds", &MeasureSettings::rounds),
    field("warmup_launches", &MeasureSettings::warmup_launches),
    field("warmup_seconds", &MeasureSettings::warmup_seconds),
    field("samples", &MeasureSettings::samples),
    field("launches_per_sample", &MeasureSettings::launches_per_sample),
    field("precision", &MeasureSettings::precision), field("max_time", &MeasureSettings::max_time),
    field("timeout", &MeasureSettings::timeout));

template <>
inline constexpr auto kFields<Allowance> =
    std::tuple(field("seconds", &Allowance::seconds), field("samples", &Allowance::samples),
               field("loaded_telemetry", &Allowance::loaded_telemetry));

template <>
inline constexpr auto kFields<RoundRequest> = std::tuple(
    field("workload", &RoundRequest::workload), field("recipe", &RoundRequest::recipe),
    field("kernel_hash", &RoundRequest::kernel_hash), field("params", &RoundRequest::params),
    field("settings", &RoundRequest::settings), field("surest_gate", &RoundRequest::surest_blocker),
    field("allowance", &RoundRequest::allowance),
    field("verify_before", &RoundRequest::verify_before),
    field("verify_after", &RoundRequest::verify_after), field("in_step", &RoundRequest::in_step));

template <>
inline constexpr auto kFields<RoundReport> =
    std::tuple(field("round", &RoundReport::round), field("counters", &RoundReport::counters),
               field("chosen", &RoundReport::chosen), field("warnings", &RoundReport::warnings));

template <>
inline constexpr auto kFields<TimerCheck> =
    std::tuple(field("timer", &TimerCheck::timer), field("calibration", &TimerCheck::calibration),
               field("waited", &TimerCheck::waited), field("measured", &TimerCheck::measured),
               field("fault", &TimerCheck::fault));

}  // namespace gpubench

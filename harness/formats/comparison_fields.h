// The JSON form of a comparison.
#pragma once

#include "formats/json_fields.h"

namespace gpubench {

template <>
inline constexpr auto kFields<CaseComparison> = std::tuple(
    field("id", &CaseComparison::id), field("device", &CaseComparison::device),
    field("benchmark", &CaseComparison::benchmark), field("verdict", &CaseComparison::verdict),
    field("reason", &CaseComparison::reason), field("field", &CaseComparison::field),
    field("base_seconds", &CaseComparison::base_seconds),
    field("new_seconds", &CaseComparison::new_seconds), field("ratio", &CaseComparison::ratio),
    field("ci_low", &CaseComparison::ci_low), field("ci_high", &CaseComparison::ci_high),
    field("threshold", &CaseComparison::threshold),
    field("detectable", &CaseComparison::detectable),
    field("rounds_needed", &CaseComparison::rounds_needed),
    field("base_rounds", &CaseComparison::base_rounds),
    field("new_rounds", &CaseComparison::new_rounds),
    field("unresolved", &CaseComparison::unresolved), field("history", &CaseComparison::history),
    field("notes", &CaseComparison::notes), field("rerun", &CaseComparison::rerun));

template <>
inline constexpr auto kFields<BaselineRun> =
    std::tuple(field("file", &BaselineRun::file), field("date", &BaselineRun::date),
               field("host", &BaselineRun::host));

template <>
inline constexpr auto kFields<Comparison> = std::tuple(
    field("exit_status", &Comparison::status), field("summary", &Comparison::summary),
    field("paired", &Comparison::paired), field("must_resolve", &Comparison::must_resolve),
    field("baseline", &Comparison::baseline), field("notes", &Comparison::notes),
    field("cases", &Comparison::cases));

}  // namespace gpubench

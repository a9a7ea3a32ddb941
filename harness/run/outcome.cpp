#include "run/outcome.h"

#include <fmt/format.h>

#include <algorithm>

namespace gpubench {
namespace {

// Absent for a case that did not fail, or that the plan failed.
std::optional<Failure> failure_of(const Case& item) {
  if (!item.reason) return std::nullopt;
  const auto* name = std::ranges::find(kEnumNames<Failure>, item.reason->code);
  if (name == kEnumNames<Failure>.end()) return std::nullopt;
  return static_cast<Failure>(name - kEnumNames<Failure>.begin());
}

bool ran_out_of_time(const Case& item) { return item.reason && item.reason->code == "time_limit"; }

bool is_defective(const Case& item) {
  const std::optional<Failure> failure = failure_of(item);
  return failure && is_defect(*failure);
}

}  // namespace

Outcome judge(const Results& results) {
  const std::vector<Case>& cases = results.plan.cases;
  const auto blame = [&](ExitStatus status, std::string_view what,
                         const auto& test) -> std::optional<Outcome> {
    const auto first = std::ranges::find_if(cases, test);
    if (first == cases.end()) return std::nullopt;
    const auto count = static_cast<std::size_t>(std::ranges::count_if(cases, test));
    return Outcome{status, fmt::format("{} {}{} {}: {}", counted(count, "case"), what,
                                       count == 1 ? ":" : ", the first being", first->id,
                                       first->reason.value_or(Note{}).message)};
  };
  for (const std::optional<Outcome>& outcome : {
           blame(ExitStatus::case_failed, "failed", is_defective),
           blame(ExitStatus::could_not_tell, "could not be measured",
                 [](const Case& item) { return item.status == Status::failed; }),
           blame(ExitStatus::could_not_tell, "had to run but did not",
                 [](const Case& item) { return item.status == Status::skipped && item.required; }),
           blame(ExitStatus::could_not_tell, "ran out of time", ran_out_of_time),
       }) {
    if (outcome) return *outcome;
  }
  if (std::ranges::count(cases, Status::ok, &Case::status) == 0) {
    return {ExitStatus::could_not_tell, "nothing was measured: every case was skipped"};
  }
  return {};
}

bool is_unfinished(const Results& results) {
  return !results.complete || std::ranges::any_of(results.plan.cases, [](const Case& item) {
    return failure_of(item) == Failure::device_lost || ran_out_of_time(item);
  });
}

}  // namespace gpubench

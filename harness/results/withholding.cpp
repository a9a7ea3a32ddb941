#include "results/withholding.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "model/consequences.h"
#include "results/impossible_rates.h"

namespace gpubench {
namespace {

void fail_case(Results& results, std::size_t index, const Note& reason) {
  Case& item = results.plan.cases[index];
  item.status = Status::failed;
  item.reason = reason;
  std::erase(item.warnings, reason);
  results.measurements[index] = {};
}

// A gate that failed no case here may since have been found to rest on an untrue time.
void amend_comparison(Comparison& comparison, const Results& results,
                      const std::map<std::size_t, Note>& reasons) {
  std::map<std::pair<std::string, std::string>, const Note*> by_name;
  for (const auto& [index, reason] : reasons) {
    const Case& item = results.plan.cases[index];
    by_name[{item.id, results.device_of(item).id}] = &reason;
  }
  for (CaseComparison& row : comparison.cases) {
    const auto found = by_name.find({row.id, row.device});
    if (found == by_name.end()) continue;
    const Note& reason = *found->second;
    row = {.id = row.id,
           .device = row.device,
           .benchmark = row.benchmark,
           .verdict = Change::failed,
           .reason = reason.message,
           .rerun = row.rerun};
    // The summary is replaced in any case, since its tally has changed.
    if (comparison.status != ExitStatus::case_failed) {
      comparison.status = consequence_of(reason.code).exit_status;
    }
    comparison.summary = fmt::format("The time of {} is withheld: {}.", row.id, reason.message);
  }
  std::ranges::stable_sort(comparison.cases, {}, &CaseComparison::verdict);
}

}  // namespace

std::optional<Note> reason_to_withhold(const Case& item, const DeviceInfo& device,
                                       const Context& context, std::span<const Round> rounds,
                                       std::span<const Note> warnings) {
  for (const std::span<const Note> notes : {std::span(item.warnings), warnings}) {
    for (const Note& warning : notes) {
      if (consequence_of(warning.code).severity == Severity::failure) return warning;
    }
  }
  return find_impossible_rate(item, device, context, rounds);
}

void withhold_untrue_times(Results& results) {
  const std::vector<Case>& cases = results.plan.cases;
  std::map<std::size_t, Note> reasons;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const Case& item = cases[index];
    if (item.status != Status::ok) continue;
    if (std::optional<Note> reason =
            reason_to_withhold(item, results.device_of(item), results.context,
                               results.measurement_of(index).rounds, {})) {
      // Every case that shares the measurement loses it.
      reasons.emplace(item.same_as.value_or(index), *std::move(reason));
    }
  }
  if (reasons.empty()) return;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const auto found = reasons.find(cases[index].same_as.value_or(index));
    if (found != reasons.end())
      fail_case(results, index, reasons.emplace(index, found->second).first->second);
  }
  if (results.comparison) amend_comparison(*results.comparison, results, reasons);
}

}  // namespace gpubench

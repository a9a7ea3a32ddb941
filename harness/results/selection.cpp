#include "results/selection.h"

#include <algorithm>
#include <map>
#include <set>

#include "model/metric.h"
#include "results/speedups.h"

namespace gpubench {
namespace {

// The libraries' cases that the limits on the admitted cases' speed-ups are judged by.
std::set<const Case*> needed_libraries(const Results& results, const CaseFilter& filter) {
  std::set<const Case*> needed;
  for (const auto& [index, speedup] : find_speedups(results)) {
    const Case& item = results.plan.cases[index];
    const auto limits = std::ranges::count(item.expectations, metrics::kSpeedup.key_in_expect,
                                           &Expectation::metric);
    if (limits > 0 && filter.admits(item.id, item.benchmark)) needed.insert(speedup.over);
  }
  return needed;
}

}  // namespace

void keep_cases(Results& results, const std::function<bool(const Case&)>& wanted) {
  Plan plan{.name = results.plan.name, .workloads = results.plan.workloads};
  std::vector<Measurement> measurements;
  std::map<std::size_t, std::size_t> device_places;
  std::map<std::size_t, std::size_t> case_places;
  std::set<std::pair<std::string, std::string>> dropped;
  for (std::size_t index = 0; index < results.plan.cases.size(); ++index) {
    const Case& item = results.plan.cases[index];
    if (!wanted(item)) {
      dropped.emplace(item.id, results.device_of(item).id);
      continue;
    }
    const auto [device, fresh] = device_places.try_emplace(item.device, plan.devices.size());
    if (fresh) plan.devices.push_back(results.device_of(item));
    case_places[index] = plan.cases.size();
    plan.cases.emplace_back(item).device = device->second;
    measurements.push_back(results.measurement_of(index));
  }
  for (std::size_t index = 0; index < plan.cases.size(); ++index) {
    std::optional<std::size_t>& original = plan.cases[index].same_as;
    if (!original) continue;
    // One whose original is gone keeps the measurement as its own.
    const auto place = case_places.find(*original);
    original = place == case_places.end() ? std::nullopt : std::optional(place->second);
    if (original) measurements[index] = {};
  }
  if (results.comparison) {
    std::erase_if(results.comparison->cases, [&](const CaseComparison& row) {
      return dropped.contains({row.id, row.device});
    });
  }
  results.plan = std::move(plan);
  if (!results.only_planned()) results.measurements = std::move(measurements);
}

void keep_admitted(Results& results, const CaseFilter& filter) {
  if (filter.include.empty() && filter.exclude.empty()) return;
  if (results.comparison) {
    const std::size_t hidden = std::erase_if(
        results.comparison->cases,
        [&](const CaseComparison& row) { return !filter.admits(row.id, row.benchmark); });
    if (hidden > 0) {
      results.comparison->notes.push_back(
          {"filtered",
           "the verdict also covers " + counted(hidden, "case") + " that a filter hides"});
    }
  }
  const std::set<const Case*> needed = needed_libraries(results, filter);
  keep_cases(results, [&](const Case& item) {
    return filter.admits(item.id, item.benchmark) || needed.contains(&item);
  });
}

}  // namespace gpubench

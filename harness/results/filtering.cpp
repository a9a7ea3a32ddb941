#include "results/filtering.h"

namespace gpubench {

void keep_cases(Results& results, const CaseFilter& filter) {
  std::vector<Case>& cases = results.plan.cases;
  std::vector<std::optional<std::size_t>> places(cases.size());
  std::size_t count = 0;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    if (filter.admits(cases[index].id, cases[index].benchmark)) places[index] = count++;
  }
  // A case whose twin goes takes the measurement with it.
  for (std::size_t index = 0; index < cases.size(); ++index) {
    std::optional<std::size_t>& twin = cases[index].same_as;
    if (!twin || !places[index]) continue;
    if (!places[*twin]) results.measurements[index] = results.measurements[*twin];
    twin = places[*twin];
  }
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const std::size_t place = places[index].value_or(index);
    if (place == index) continue;
    cases[place] = std::move(cases[index]);
    results.measurements[place] = std::move(results.measurements[index]);
  }
  cases.resize(count);
  results.measurements.resize(count);

  if (!results.comparison) return;
  const std::size_t hidden = std::erase_if(
      results.comparison->cases,
      [&](const CaseComparison& item) { return !filter.admits(item.id, item.benchmark); });
  if (hidden == 0) return;
  results.comparison->notes.push_back(
      {"filtered", "the verdict also covers " + counted(hidden, "case") + " that a filter hides"});
}

}  // namespace gpubench

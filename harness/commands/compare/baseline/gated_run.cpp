#include "commands/compare/baseline/gated_run.h"

#include <fmt/format.h>

namespace gpubench {
namespace {

// One step, straight to the most rounds. A regression is then only ever declared at that count,
// so looking twice cannot raise the rate of false alarms, as stopping at the first alarm would.
ExtraRounds rounds_for_doubts(const Baseline& baseline, const Results& so_far,
                              const GateRules& rules, Observer& observer) {
  constexpr int kDefaultFactor = 3;
  ExtraRounds extra;
  for (const std::size_t index : cases_in_doubt(so_far, compare(baseline, so_far, rules.compare))) {
    const int planned = so_far.plan.cases[index].measure.rounds;
    const int most = rules.max_rounds.value_or(kDefaultFactor * planned);
    if (most > planned) extra[index] = most;
  }
  if (!extra.empty()) {
    observer.notice(
        fmt::format("giving more rounds to {} in doubt", counted(extra.size(), "case")));
  }
  return extra;
}

}  // namespace

Results run_with_baseline(const Baseline& baseline, Results planned, const Machine& machine,
                          RunOptions options, const GateRules& rules, Journal& journal,
                          Observer& observer) {
  options.extra_rounds = [&](const Results& so_far) {
    return rounds_for_doubts(baseline, so_far, rules, observer);
  };
  Results results = run_plan(std::move(planned), machine, options, journal, observer);
  results.comparison = compare(baseline, results, rules.compare);
  return results;
}

Results run_against(const OldSide& old_side, const PlanRequest& request, const Results& planned,
                    const Machine& machine, const RunOptions& options, const GateRules& rules,
                    Observer& observer) {
  const auto extra_rounds = [&](const Baseline& baseline, const Results& so_far) {
    return rounds_for_doubts(baseline, so_far, rules, observer);
  };
  Alternated both = alternate(old_side, request, planned, machine, options, extra_rounds, observer);
  both.fresh.comparison = compare(both.old_side, both.fresh, rules.compare);
  return std::move(both.fresh);
}

}  // namespace gpubench

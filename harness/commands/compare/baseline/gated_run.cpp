#include "commands/compare/baseline/gated_run.h"

#include <fmt/format.h>

#include "commands/compare/baseline/joint_run.h"
#include "commands/compare/baseline/own_files.h"

namespace gpubench {
namespace {

// A case in doubt gets its planned rounds again, up to the most. Stopping at the first alarm would
// add false ones with every look, so a case that looks regressed stays in doubt.
ExtraRounds rounds_for_doubts(const Baseline& baseline, const Results& so_far, const Plan& plan,
                              const GateRules& rules, Observer& observer) {
  const int default_factor = baseline.alternated ? 4 : 3;
  ExtraRounds extra;
  for (const std::size_t index : cases_in_doubt(baseline, so_far, rules.compare)) {
    const int planned = plan.cases[index].measure.rounds;
    const int done = so_far.plan.cases[index].measure.rounds;
    const int most = rules.max_rounds.value_or(default_factor * planned);
    if (most > done) extra[index] = std::min(done + planned, most);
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
  options.extra_rounds = [&, plan = planned.plan](const Results& so_far) {
    return rounds_for_doubts(baseline, so_far, plan, rules, observer);
  };
  Results results = run_plan(std::move(planned), machine, options, journal, observer);
  results.comparison = compare(baseline, results, rules.compare);
  return results;
}

Results run_against(const OldSide& old_side, const PlanRequest& request, const Results& planned,
                    const Machine& machine, const RunOptions& options, const GateRules& rules,
                    Journal& journal, Observer& observer) {
  const auto extra_rounds = [&](const Baseline& baseline, const Results& so_far) {
    return rounds_for_doubts(baseline, so_far, planned.plan, rules, observer);
  };
  const SideCommand old{.who = "the old side",
                        .program = old_side.program,
                        .suite = old_side.suite.empty() ? request.suite : old_side.suite};
  Words flags = shared_flags(request, planned.plan, options);
  std::ranges::move(filter_flags(request.filter), std::back_inserter(flags));
  std::optional<Results> old_plan = ChildRuns().plan(old, flags, planned.plan.workloads);
  check_own_files("new", planned.plan, request.suite, old.suite);
  if (old_plan) check_own_files("old", old_plan->plan, old.suite, request.suite);
  Alternated both;
  if (old_plan && !request.concurrent) {
    both = run_jointly(old.program, *std::move(old_plan), planned, machine, options, extra_rounds,
                       journal, observer);
  } else {
    const std::string why = old_plan
                                ? "--concurrent keeps every GPU busy"
                                : "the old program's workers cannot take turns with this one's";
    if (options.resume) throw InputError("this run cannot be resumed, since " + why);
    const Note note{
        "whole_turns",
        "the sides take whole rounds in turn, which is noisier than lock step, since " + why};
    observer.notice(note.message);
    both = alternate(old, request, planned, machine, options, extra_rounds, observer);
    both.old_side.notes.push_back(note);
  }
  check_own_modules("new", both.fresh, request.suite, old.suite);
  for (const Results& run : both.old_side.runs)
    check_own_modules("old", run, old.suite, request.suite);
  both.fresh.comparison = compare(both.old_side, both.fresh, rules.compare);
  return std::move(both.fresh);
}

}  // namespace gpubench

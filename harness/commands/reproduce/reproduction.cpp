#include "commands/reproduce/reproduction.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/reproduce/loading.h"
#include "commands/reproduce/recipes.h"
#include "core/environment.h"

namespace gpubench::reproduce {
namespace {

std::vector<Publication> wanted_claims(const std::string& report, const PlanRequest& request,
                                       Workloads workloads, Observer& observer) {
  std::vector<Publication> publications = load_publications(report, workloads);
  keep_admitted(publications, request.filter, observer);
  std::vector<Override> overrides = request.overrides;
  if (const std::optional<std::string> timer = environment("GPUBENCH_TIMER")) {
    overrides.insert(overrides.begin(), {"measure.timer=" + *timer, "GPUBENCH_TIMER"});
  }
  apply_overrides(publications, overrides, workloads);
  return publications;
}

}  // namespace

Reproduction::Reproduction(const std::string& report, const PlanRequest& request, Rules rules,
                           Workloads workloads, Observer& observer)
    : rules_(rules),
      workloads_(workloads),
      publications_(wanted_claims(report, request, workloads, observer)),
      checks_(make_checks(publications_, rules.match, !request.device.empty())),
      suite_(checks_, workloads) {}

PlannedSuite Reproduction::plan(const DeviceChoice& choice, const Survey& survey,
                                Observer& observer) const {
  const Suite suite = parse_suite(suite_text(), "the equivalent suite", workloads_);
  Machine machine = annotate(survey(choice.backends()));
  Plan plan = make_plan(suite, expand_suite(suite, {}), choice.select(machine), machine);
  if (choice.is_default() && !plan.devices.front().is_gpu) {
    observer.notice("no GPU was found (" + describe_gpus(machine) + "), so the CPU is used");
  }
  for (const DeviceInfo& device : plan.devices) {
    for (const std::string& notice : device.notices) observer.notice(device.id + ": " + notice);
  }
  return {.plan = std::move(plan), .machine = std::move(machine)};
}

void Reproduction::conclude(std::optional<Results> results) {
  results_ = std::move(results);
  const Results none;
  const Results& run = results_ ? *results_ : none;
  const EquivalentSuite::Cases cases = suite_.find_cases(run.plan);
  for (const Check& check : checks_) {
    judgements_.push_back(judge_check(check, cases, run, rules_.tolerance));
  }
  diagnoses_ = diagnose(checks_, judgements_, run);
}

std::size_t Reproduction::count(ClaimVerdict verdict) const {
  std::size_t claims = 0;
  for (std::size_t i = 0; i < judgements_.size(); ++i) {
    if (judgements_[i].verdict == verdict) claims += checks_[i].claims.size();
  }
  return claims;
}

Outcome Reproduction::outcome() const {
  if (results_) {
    if (Outcome run = judge(*results_); run.status == ExitStatus::case_failed) return run;
  }
  for (const ClaimVerdict verdict : {ClaimVerdict::not_run, ClaimVerdict::falls_short}) {
    const auto first = std::ranges::find(judgements_, verdict, &Judgement::verdict);
    if (first == judgements_.end()) continue;
    const bool not_run = verdict == ClaimVerdict::not_run;
    const std::size_t claims = count(verdict);
    // Status 3 comes first, and must not hide a shortfall.
    const std::size_t hidden = not_run ? count(ClaimVerdict::falls_short) : 0;
    return {not_run ? ExitStatus::could_not_tell : ExitStatus::too_slow,
            fmt::format("{}{} {}{} {}{}{}",
                        hidden > 0 ? counted(hidden, "claim") + " fell short, and " : "",
                        counted(claims, "claim"), not_run ? "could not be rerun" : "fell short",
                        claims == 1 ? ":" : ", the first being",
                        checks_[first - judgements_.begin()].id(),
                        first->reason.empty() ? "" : ": ", first->reason)};
  }
  return {};
}

}  // namespace gpubench::reproduce

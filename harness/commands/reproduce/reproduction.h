// Claims, the suite that reruns them, and once it has run, what became of each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/reproduce/diagnosis.h"
#include "run/outcome.h"
#include "run/planning.h"

namespace gpubench::reproduce {

struct Rules {
  double tolerance = kDefaultTolerance;
  Match match = Match::median;
};

class Reproduction {
 public:
  // Takes the request's filter and overrides, and touches no device. Throws InputError, or
  // CouldNotTell if the filter leaves no claim.
  Reproduction(const std::string& report, const PlanRequest& request, Rules rules,
               Workloads workloads, Observer& observer);
  // Its parts point at each other.
  Reproduction(const Reproduction&) = delete;
  Reproduction& operator=(const Reproduction&) = delete;

  [[nodiscard]] bool has_suite() const { return !suite_.empty(); }
  // These two need a suite. `plan` throws CouldNotTell.
  [[nodiscard]] std::string suite_text() const { return suite_.text(); }
  [[nodiscard]] PlannedSuite plan(const DeviceChoice& choice, const Survey& survey,
                                  Observer& observer) const;
  // With the results of that plan, or none if there is no suite.
  void conclude(std::optional<Results> results);

  [[nodiscard]] const Rules& rules() const { return rules_; }
  [[nodiscard]] std::span<const Publication> publications() const { return publications_; }
  [[nodiscard]] std::span<const Check> checks() const { return checks_; }

  // What follows is empty until then, and so in a dry run.
  [[nodiscard]] bool concluded() const { return !judgements_.empty(); }
  [[nodiscard]] const std::optional<Results>& results() const { return results_; }
  [[nodiscard]] std::span<const Judgement> judgements() const { return judgements_; }
  [[nodiscard]] std::span<const Diagnosis> diagnoses() const { return diagnoses_; }
  // Of claims, each of which has the verdict of its check.
  [[nodiscard]] std::size_t count(ClaimVerdict verdict) const;
  [[nodiscard]] Outcome outcome() const;

 private:
  Rules rules_;
  Workloads workloads_;
  std::vector<Publication> publications_;
  std::vector<Check> checks_;
  EquivalentSuite suite_;
  std::optional<Results> results_;
  std::vector<Judgement> judgements_;
  std::vector<Diagnosis> diagnoses_;
};

}  // namespace gpubench::reproduce

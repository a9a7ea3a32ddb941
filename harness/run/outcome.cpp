#include "run/outcome.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/consequences.h"
#include "results/expectations.h"

namespace gpubench {
namespace {

Consequence consequence_for(const Case& item) {
  return item.reason ? consequence_of(item.reason->code) : Consequence{};
}

auto exits_with(ExitStatus status) {
  return [status](const Case& item) { return consequence_for(item).exit_status == status; };
}

// Why a case is to blame, if it is.
using Complaint = std::optional<std::string>;

Complaint reason_if(bool to_blame, const Case& item) {
  return to_blame ? Complaint(item.reason.value_or(Note{}).message) : std::nullopt;
}

Complaint find_expectation(const Results& results, std::size_t index, const Speedups& speedups,
                           Fulfilment verdict) {
  const Case& item = results.plan.cases[index];
  if (item.expectations.empty()) return std::nullopt;
  const CaseFigures figures = figures_of(results, index, speedups);
  for (const Expectation& expectation : item.expectations) {
    ExpectationResult result = judge_expectation(expectation, figures);
    if (result.verdict == verdict) return std::move(result.message);
  }
  return std::nullopt;
}

}  // namespace

Outcome judge_soaks(const Results& results) {
  Outcome outcome;
  for (const Soak& soak : results.soaks) {
    if (!soak.failure || outcome.status == ExitStatus::case_failed) continue;
    outcome = {is_defect(soak.failure->code) ? ExitStatus::case_failed : ExitStatus::could_not_tell,
               soak.device + ": " + soak.failure->message};
  }
  return outcome;
}

Outcome judge(const Results& results, const CaseFilter& filter) {
  const std::vector<Case>& cases = results.plan.cases;
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (filter.admits(cases[i].id, cases[i].benchmark)) chosen.push_back(i);
  }
  Outcome outcome;
  const auto blame = [&](ExitStatus status, std::string_view what, const auto& complain) {
    std::size_t count = 0;
    std::string first;
    for (const std::size_t i : chosen) {
      const Complaint complaint = complain(i);
      if (complaint && count++ == 0) first = cases[i].id + ": " + *complaint;
    }
    if (count == 0) return false;
    outcome = {status, fmt::format("{} {}{} {}", counted(count, "case"), what,
                                   count == 1 ? ":" : ", the first being", first)};
    return true;
  };
  const auto where = [&](const auto& test) {
    return [&cases, test](std::size_t i) { return reason_if(test(cases[i]), cases[i]); };
  };
  const Speedups speedups = find_speedups(results);
  const auto expectation = [&](Fulfilment verdict) {
    return [&results, &speedups, verdict](std::size_t i) {
      return find_expectation(results, i, speedups, verdict);
    };
  };
  constexpr ExitStatus kUnknown = ExitStatus::could_not_tell;
  if (blame(ExitStatus::case_failed, "failed", where(exits_with(ExitStatus::case_failed))))
    return outcome;
  if (Outcome soaks = judge_soaks(results); soaks.status != ExitStatus::passed) return soaks;
  if (blame(kUnknown, "could not be measured",
            where([](const Case& item) { return item.status == Status::failed; })) ||
      blame(kUnknown, "had to run but did not", where([](const Case& item) {
              return item.status == Status::skipped && item.required;
            })) ||
      blame(kUnknown, "ran out of time", where(exits_with(kUnknown))) ||
      blame(kUnknown, "could not be held to 'expect'", expectation(Fulfilment::not_judged)) ||
      blame(ExitStatus::too_slow, "missed an expectation", expectation(Fulfilment::missed))) {
    return outcome;
  }
  if (chosen.empty()) return {kUnknown, "there is no case to judge"};
  if (std::ranges::none_of(chosen, [&](std::size_t i) { return cases[i].status == Status::ok; })) {
    return {kUnknown, "nothing was measured: every case was skipped"};
  }
  return {};
}

bool is_unfinished(const Results& results) {
  return !results.complete || std::ranges::any_of(results.plan.cases, [](const Case& item) {
    return consequence_for(item).resumable;
  });
}

}  // namespace gpubench

// The results of a run as they come in, and what each case still needs.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "measure/measure_case.h"
#include "model/results.h"

namespace gpubench {

// For some cases, by index: the rounds to have in all.
using ExtraRounds = std::map<std::size_t, int>;

// Why a run ended before every case had all its rounds.
inline constexpr Code kTimeLimitCode = "time_limit";
inline Note out_of_time_note() { return {kTimeLimitCode, "--time-limit left no time"}; }
inline Note interruption_note() { return {"interrupted", "the run was interrupted"}; }

class RunState {
 public:
  // Takes a plan that has no measurements yet.
  explicit RunState(Results planned);
  // Takes a run of one round, to which `merge` adds more. A case that it had no time for stays
  // open.
  static RunState from_first_round(Results first);

  [[nodiscard]] const Results& results() const { return results_; }
  // A resumed run keeps the date and the order of the one that it continues.
  void continue_from(const std::string& date, std::uint32_t seed);

  [[nodiscard]] std::size_t rounds_done(std::size_t index) const;
  [[nodiscard]] std::size_t rounds_left(std::size_t index) const;
  [[nodiscard]] RoundRequest next_request(std::size_t index) const;

  void extend(const ExtraRounds& rounds);
  // Fails the case instead, if the round's time must be withheld.
  void record(std::size_t index, RoundReport report);
  // Once a case has gained from old values, none of its rounds may have them. Nor may those of its
  // partner in a gate, whose time would differ for that reason alone.
  void share_need_for_new_values(std::span<const std::size_t> partners);
  // Adds what a separate run, perhaps of another build, found for this case. Such a run has already
  // checked its times and drawn its warnings.
  void merge(std::size_t index, const Case& theirs, const Measurement& more);
  // A case that failed reports no time, whatever its earlier rounds found.
  void fail(std::size_t index, Note reason);

  // In place of the device's earlier one, whose first counts of errors it keeps.
  const Soak& record(Soak soak);
  [[nodiscard]] const Soak* soak_of(std::size_t device) const;

  // `cut` says why, if the run ended before every case had all its rounds.
  Results close(const std::optional<Note>& cut) &&;

 private:
  void require_new_values(std::size_t index);
  void close_case(std::size_t index, const std::optional<Note>& cut);
  void add_warnings(std::size_t index);

  Results results_;
  std::size_t samples_per_round_;
  std::set<std::size_t> need_new_values_;
  bool of_separate_runs_ = false;
};

}  // namespace gpubench

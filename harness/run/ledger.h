// The results of a run as they come in, and what each case still needs.
#pragma once

#include <cstddef>
#include <optional>

#include "measure/measure_case.h"
#include "results/results.h"

namespace gpubench {

class Ledger {
 public:
  // Takes a plan that has no measurements yet.
  explicit Ledger(Results planned);

  [[nodiscard]] const Results& results() const { return results_; }
  // A resumed run keeps the date and the order of the one that it continues.
  void continue_from(const std::string& date, std::uint32_t seed);

  [[nodiscard]] std::size_t rounds_done(std::size_t index) const;
  [[nodiscard]] std::size_t rounds_left(std::size_t index) const;
  [[nodiscard]] RoundRequest next_request(std::size_t index) const;

  void record(std::size_t index, RoundReport report);
  // A case that failed reports no time, whatever its earlier rounds found.
  void fail(std::size_t index, Note reason);

  // `cut` says why, if the run ended before every case had all its rounds.
  Results close(const std::optional<Note>& cut) &&;

 private:
  void close_case(std::size_t index, const std::optional<Note>& cut);

  Results results_;
  std::size_t samples_per_round_;
};

}  // namespace gpubench

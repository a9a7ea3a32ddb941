// What a run comes to, as a whole and case by case. Markdown, JUnit and HTML all tell this.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "document/table.h"
#include "model/results.h"
#include "results/expectations.h"

namespace gpubench {

struct RunVerdict {
  bool passed = false;
  Tone tone = Tone::plain;
  std::string headline;  // A few words.
  std::string detail;
};

RunVerdict verdict_of(const Results& results);

// From the worst. A failure was measured and found wanting; an error could not be judged.
enum class TestStatus : std::uint8_t { error, failure, skipped, passed };

// Points into the Results that it came from. `item` and `measurement` are null if only the baseline
// has the case.
struct Finding : CaseFigures {
  std::string id;
  std::string device;
  std::string benchmark;
  const CaseComparison* change = nullptr;  // Null if it was not compared.
  std::vector<ExpectationResult> expectations;

  TestStatus status = TestStatus::passed;
  std::string kind;  // "regressed", "missed expectation"; empty if it passed.
  std::string why;

  [[nodiscard]] bool is_bad() const { return status <= TestStatus::failure; }
};

// The run's cases in the suite's order, then those that only the baseline has.
std::vector<Finding> findings_of(const Results& results);
// The bad ones: failed cases first, then in the comparison's order.
std::vector<const Finding*> worst_first(std::span<const Finding> findings);
// With its device, if the run has several.
std::string label_of(const Results& results, const Finding& finding);

// One message, and the cases that it is about.
struct Remark {
  std::string message;
  std::vector<const Finding*> cases;

  // "upload/bytes=4KiB and 3 more".
  [[nodiscard]] std::string subject(const Results& results) const;
};

std::vector<Remark> skips_of(std::span<const Finding> findings);
// Substitutions too.
std::vector<Remark> warnings_of(std::span<const Finding> findings);
// About the whole run: whose data it is, what it was compared with, and what that cannot show.
std::vector<std::string> notes_of(const Results& results);

// Each run's verdict, from the newest.
Table tabulate_runs(std::span<const Results> runs);

}  // namespace gpubench

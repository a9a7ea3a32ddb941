// What a run's results mean for the exit status.
#pragma once

#include <string>

#include "model/results.h"
#include "suite/expansion.h"

namespace gpubench {

struct Outcome {
  ExitStatus status = ExitStatus::passed;
  std::string why;  // Empty if it passed.
};

// Of the cases that the filter admits, and their expectations. It takes no account of a comparison.
Outcome judge(const Results& results, const CaseFilter& filter = {});

// True if --resume could still add to them.
bool is_unfinished(const Results& results);

// The part of `judge` that a device can fail without having a case.
Outcome judge_soaks(const Results& results);

}  // namespace gpubench

// What a run's results mean for the exit status.
#pragma once

#include <string>

#include "results/results.h"

namespace gpubench {

struct Outcome {
  ExitStatus status = ExitStatus::passed;
  std::string why;  // Empty if it passed.
};

Outcome judge(const Results& results);

// True if --resume could still add to them.
bool is_unfinished(const Results& results);

}  // namespace gpubench

// Which of a case's stored runs are its standard. docs/gating-rules.md gives the rules.
#pragma once

#include <span>
#include <vector>

#include "commands/compare/estimates.h"

namespace gpubench {

struct DroppedRuns {
  std::vector<std::size_t> outliers;  // Runs that stand out, and that the next did not confirm.
  std::size_t step = 0;               // The first run after the latest lasting change; or else 0.
};

// Takes out of each case's evidence its outliers, and the runs before a step. Either would pass for
// noise, and so hide a slowdown. At least one run is left.
std::vector<DroppedRuns> drop_outliers_and_steps(std::span<Evidence> suite);

}  // namespace gpubench

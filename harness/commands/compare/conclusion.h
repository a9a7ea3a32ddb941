// From the cases' verdicts to the gate's.
#pragma once

#include "commands/compare/compare.h"

namespace gpubench {

// Sorts the cases, says what the data cannot show, and sets the status and the summary. `skipped`
// counts the cases that neither side ran.
void conclude(Comparison& comparison, const Baseline& baseline, const Results& fresh,
              const CaseFilter& filter, std::size_t skipped);

}  // namespace gpubench

#pragma once

#include "results/results.h"
#include "suite/expansion.h"

namespace gpubench {

// Drops the cases that the filter does not admit, perhaps all. A stored comparison loses their rows
// too, but keeps its verdict, which was on the whole run.
void keep_cases(Results& results, const CaseFilter& filter);

}  // namespace gpubench

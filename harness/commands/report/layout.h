// Results, for people.
#pragma once

#include <span>

#include "document/document.h"
#include "model/results.h"

namespace gpubench {

// One or more runs, from the oldest, each with its comparison if it has one.
Document lay_out_results(std::span<const Results> runs, Medium medium);

// For `compare`: only a page shows the run's own figures beside its comparison.
Document lay_out_comparison(const Results& run, Medium medium);

Document lay_out_plan(const Results& plan, Medium medium);

}  // namespace gpubench

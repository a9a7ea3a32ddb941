// Results in each format.
#pragma once

#include <span>

#include "commands/report/outputs.h"
#include "model/results.h"

namespace gpubench {

// One or more runs, from the oldest, each with its comparison if it has one; or a plan.
Renderer render_results(std::span<const Results> runs);

// For `compare`: the results must have a comparison, and the table, JSON and CSV show only that.
Renderer render_comparison(const Results& results);

// Of results that were measured just now.
Source source_of(const Results& results);

}  // namespace gpubench

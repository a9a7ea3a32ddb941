#pragma once

#include <ostream>
#include <span>

#include "results/results.h"

namespace gpubench {

// One page, with no script and nothing to fetch. The last run is shown, and all give the trends.
void write_html(std::ostream& out, std::span<const Results> runs);

}  // namespace gpubench

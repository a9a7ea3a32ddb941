#pragma once

#include <ostream>
#include <span>

#include "model/results.h"

namespace gpubench {

// A testsuite for each run, and a testcase for each case. A run that did not pass has at least one
// failure or error.
void write_junit(std::ostream& out, std::span<const Results> runs);

}  // namespace gpubench

#pragma once

#include <string>

#include "model/results.h"

namespace gpubench {

// The run's own command, narrowed to one case and without its outputs. Empty if it is not known.
std::string rerun_command(const Results& run, const Case& item);

}  // namespace gpubench

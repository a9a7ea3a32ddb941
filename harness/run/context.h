#pragma once

#include <string>

#include "results/results.h"

namespace gpubench {

// This host, now, with a fresh seed.
Context read_context(std::string suite);

}  // namespace gpubench

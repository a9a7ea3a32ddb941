#pragma once

#include <string>

#include "model/results.h"

namespace gpubench {

// This host, now, with a fresh seed.
Context read_context(std::string suite);

// GPUBENCH_HOST, as a container's name is not its machine's; or else the system's.
std::string host_name();

}  // namespace gpubench

// The data that is copied.
#pragma once

#include <cstddef>

#include "kernels/common/guarded_buffer.h"

namespace gpubench::memcpy_workload {

// Seeded bytes that do not repeat, that differ for each flow, and none of which equals the poison.
Contents pattern_for(std::size_t flow);

}  // namespace gpubench::memcpy_workload

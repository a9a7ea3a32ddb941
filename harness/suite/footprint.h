// Whether a figure of bandwidth is the memory's, or in part the cache's.
#pragma once

#include "model/case.h"

namespace gpubench {

// Warns if it is the cache's, and names a size that is enough. The case's parameters and its way of
// measuring are settled.
void check_footprint(Case& item, const Needs& needs, const DeviceInfo& device);

}  // namespace gpubench

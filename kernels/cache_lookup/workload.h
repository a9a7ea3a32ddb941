#pragma once

#include "workload/workload.h"

namespace gpubench::cache_lookup {

const Workload& workload();

}  // namespace gpubench::cache_lookup

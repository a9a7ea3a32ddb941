#pragma once

#include "workload/workload.h"

namespace gpubench::cache_latency {

const Workload& workload();

}  // namespace gpubench::cache_latency

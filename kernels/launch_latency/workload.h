#pragma once

#include "workload/workload.h"

namespace gpubench::launch_latency {

const Workload& workload();

}  // namespace gpubench::launch_latency

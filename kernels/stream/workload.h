#pragma once

#include "workload/workload.h"

namespace gpubench::stream_workload {

const Workload& workload();

}  // namespace gpubench::stream_workload

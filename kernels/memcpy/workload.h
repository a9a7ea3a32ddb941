#pragma once

#include "workload/workload.h"

namespace gpubench::memcpy_workload {

const Workload& workload();

}  // namespace gpubench::memcpy_workload

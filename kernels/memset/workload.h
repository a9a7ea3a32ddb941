#pragma once

#include "workload/workload.h"

namespace gpubench::memset_workload {

const Workload& workload();

}  // namespace gpubench::memset_workload

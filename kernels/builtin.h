#pragma once

#include "workload/workload.h"

namespace gpubench {

Workloads builtin_workloads();

}  // namespace gpubench

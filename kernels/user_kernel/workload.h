#pragma once

#include "workload/workload.h"

namespace gpubench::user_kernel {

const Workload& workload();

}  // namespace gpubench::user_kernel

#pragma once

#include "workload/workload.h"

namespace gpubench::copy {

const Workload& workload();

}  // namespace gpubench::copy

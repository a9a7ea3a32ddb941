#pragma once

#include "workload/workload.h"

namespace gpubench::cache {

const Workload& workload();

}  // namespace gpubench::cache

#pragma once

#include "workload/workload.h"

namespace gpubench::rnn {

const Workload& workload();

}  // namespace gpubench::rnn

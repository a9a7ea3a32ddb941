#pragma once

#include "workload/workload.h"

namespace gpubench::rnn_relu {

const Workload& workload();

}  // namespace gpubench::rnn_relu

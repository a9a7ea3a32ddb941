#pragma once

#include "workload/workload.h"

namespace gpubench::gemm {

std::unique_ptr<Trial> make_trial(const Params& params, Device& device, Stream& stream);

}  // namespace gpubench::gemm

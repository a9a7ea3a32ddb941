#pragma once

#include "workload/workload.h"

namespace gpubench::collective {

std::unique_ptr<Trial> make_trial(const Params& params, Device& device, Stream& stream);

}  // namespace gpubench::collective

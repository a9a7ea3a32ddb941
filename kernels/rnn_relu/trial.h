#pragma once

#include "workload/workload.h"

namespace gpubench::rnn_relu {

std::unique_ptr<Trial> make_trial(const Params& params, Device& device, Stream& stream);

}  // namespace gpubench::rnn_relu

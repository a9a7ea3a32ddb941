#pragma once

#include <memory>

#include "kernels/common/launch_shapes.h"
#include "kernels/stream/problem.h"

namespace gpubench::stream_workload {

// Four or eight loads in flight, whether a word of the result takes one or two.
inline Unrolling unrolling_of(const Problem& problem) {
  return {.few = 4 / problem.inputs(), .many = 8 / problem.inputs()};
}

// All that the trial allocates.
double allocated_bytes(const Problem& problem, const Params& params, const DeviceInfo& device);
std::unique_ptr<Trial> make_trial(const Problem& problem, const Params& params, Device& device,
                                  Stream& stream);

}  // namespace gpubench::stream_workload

#pragma once

#include "kernels/common/launch_shapes.h"
#include "workload/workload.h"

namespace gpubench::memcpy_workload {

inline constexpr Unrolling kUnrolling{.few = 4, .many = 8};

// True if the host's processors move the bytes: on the CPU, and for the copy call within the host.
bool runs_on_host(const Params& params, const DeviceInfo& device);

std::unique_ptr<Trial> make_trial(const Params& params, Device& device, Stream& stream);

}  // namespace gpubench::memcpy_workload

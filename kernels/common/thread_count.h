// `threads`, which every workload takes on the CPU.
#pragma once

#include "model/device_info.h"
#include "workload/schema.h"

namespace gpubench {

ParamSpec threads_param(std::string_view help =
                            "On the CPU only; auto suits the size of the work, and all takes "
                            "every processor");

// How many threads are worth starting for a launch that reads and writes this many bytes.
double threads_for_traffic(double bytes);

// `auto` becomes `worthwhile`, rounded down, but at least one and at most the device's processors.
void resolve_threads(Params& params, const DeviceInfo& device, double worthwhile);

// Of resolved parameters. Zero on a GPU.
inline int threads_of(const Params& params) {
  return params.has("threads") ? static_cast<int>(params.integer("threads")) : 0;
}

}  // namespace gpubench

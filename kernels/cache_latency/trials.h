#pragma once

#include <memory>

#include "workload/workload.h"

namespace gpubench::cache_latency {

// Both take resolved parameters, and leave the footprint warm.
std::unique_ptr<Trial> make_cpu_trial(const Params& params);
std::unique_ptr<Trial> make_simt_trial(const Params& params, Device& device, Stream& stream);

}  // namespace gpubench::cache_latency

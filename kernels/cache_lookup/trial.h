#pragma once

#include <cstdint>
#include <vector>

#include "kernels/cache_lookup/args.h"
#include "workload/workload.h"

namespace gpubench::cache {

// `traffic` holds whole batches of indices. Successive launches take successive batches, round and
// round, since one batch replayed would only ever hit. `threads` matters on the CPU alone.
std::unique_ptr<Trial> make_trial(const Geometry& geometry, std::vector<std::int32_t> traffic,
                                  int threads, Device& device, Stream& stream);

}  // namespace gpubench::cache

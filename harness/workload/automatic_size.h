// The size at which a figure is the memory's, and not the cache's.
#pragma once

#include <cstdint>

#include "model/device_info.h"

namespace gpubench {

// A cold sample may end with a whole cache of writes not yet in memory. They are under 5% of a
// traffic that is more than this many times the cache.
inline constexpr double kTrafficOverCache = 20;

// The last-level cache, or the largest of any GPU if the device does not say.
double cache_to_outgrow(const DeviceInfo& device);

// How a workload uses its `bytes`.
struct SizeRule {
  std::int64_t step = 0;  // The least size that hides the cost of a launch.
  double allocated = 1;   // Buffers of that size in the busiest memory.
  double traffic = 0;     // Those that pass through a cache that takes writes; zero if none does.
};

// The least multiple of the step that outgrows the cache, as far as half of the device's memory
// allows. On a CPU, buffers grow only until they take 1 GiB, so that a run stays short.
std::int64_t automatic_size(const SizeRule& rule, const DeviceInfo& device);

}  // namespace gpubench

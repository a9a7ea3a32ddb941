#pragma once

#include <cstdint>

#include "kernels/cache_lookup/traffic.h"
#include "workload/workload.h"

namespace gpubench {
namespace cache_lookup {

enum class Phase : std::uint8_t { all, populate, lookup, forward };

// Successive launches take successive batches, round and round, since one batch replayed would only
// ever hit. `threads` matters on the CPU alone.
std::unique_ptr<Trial> make_trial(const Geometry& geometry, Traffic traffic, Phase phase,
                                  int threads, Device& device, Stream& stream);

}  // namespace cache_lookup

template <>
inline constexpr auto kEnumNames<cache_lookup::Phase> =
    names("all", "populate", "lookup", "forward");

}  // namespace gpubench

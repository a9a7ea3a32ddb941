#pragma once

#include <optional>

#include "kernels/cache_latency/args.h"

namespace gpubench::cache_latency {

void follow_on_cpu(Cursor& cursor, std::uint64_t loads);
// Reads every node in the chase's order, from that step on, with many loads in flight.
void touch_lap_on_cpu(const Ring& ring, std::uint64_t step);

// This core's clock over the next 50 us or so, from a chain of additions of one cycle each. Absent
// on an architecture where that is not known to hold.
std::optional<double> measure_core_clock();

}  // namespace gpubench::cache_latency

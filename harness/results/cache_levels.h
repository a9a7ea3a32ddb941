// The levels of a memory hierarchy, found from the plateaus of latency against footprint.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/statistics.h"
#include "model/results.h"

namespace gpubench {

struct LatencyPoint {
  double bytes = 0;
  double seconds = 0;  // Of one load.
  std::optional<double> cycles;
};

struct CacheLevel {
  Interval footprints;  // The first and the last on the plateau.
  double seconds = 0;   // Its median.
  std::optional<double> cycles;
  // From its last footprint to the first whose latency is nearer to the next level's. The last
  // level has none.
  std::optional<Interval> capacity;
  bool is_memory = false;  // It goes on well past the device's last cache.
};

// Of points in the order of their footprints. `cache_bytes` is zero if it is not known.
std::vector<CacheLevel> find_cache_levels(std::span<const LatencyPoint> points, double cache_bytes);

// Cases of one benchmark and device that differ only in their size.
struct LatencySweep {
  std::vector<std::size_t> cases;  // In the order of their footprints.
  std::vector<CacheLevel> levels;  // None if the latency is nowhere level.
};

std::vector<LatencySweep> latency_sweeps(const Results& results);

}  // namespace gpubench

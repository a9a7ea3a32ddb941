#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/cache_lookup/args.h"

namespace gpubench::cache {

// Runs batches on the CPU. Each thread owns a range of the sets, so the cache needs no locks.
class CpuCache {
 public:
  struct alignas(64) Scratch {
    std::vector<int> positions;                        // Those that fall in this thread's sets.
    std::vector<std::pair<int, std::int64_t>> misses;  // Set and key.
    std::vector<float> sums;
    Tally tally{};
  };

  CpuCache(const Geometry& geometry, int threads);
  void run_batch(const CacheArgs& args);

 private:
  std::vector<Scratch> scratch_;
};

}  // namespace gpubench::cache

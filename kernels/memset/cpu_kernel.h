// Fills on the CPU, of any size and alignment.
#pragma once

#include <cstdint>

namespace gpubench::memset_workload {

// With the C library's memset, on each thread's share.
void fill_with_library(std::uint8_t* to, std::uint8_t value, std::int64_t bytes, int threads);
// With the widest vectors that the processor has. `around_cache` stores without first reading the
// lines, which wins once they no longer fit in cache.
void fill_with_vectors(std::uint8_t* to, std::uint8_t value, std::int64_t bytes, int threads,
                       bool around_cache);

}  // namespace gpubench::memset_workload

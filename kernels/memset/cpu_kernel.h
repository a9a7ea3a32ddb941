#pragma once

#include "kernels/memset/args.h"

namespace gpubench::memset_workload {

// With the C library's memset, or with the widest vectors that the processor has. Streaming stores
// do not first read their lines, which wins once those no longer fit in cache.
enum class CpuFill : std::uint8_t { library, cached, streaming };

void fill_on_cpu(const FillArgs& args, int threads, CpuFill how);

}  // namespace gpubench::memset_workload

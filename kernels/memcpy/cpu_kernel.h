// Copies on the CPU, of any size and alignment.
#pragma once

#include "kernels/common/cpu_loop.h"
#include "kernels/memcpy/args.h"

namespace gpubench::memcpy_workload {

// With the C library's memcpy, on each thread's share.
void copy_with_library(const CopyArgs& args, int threads);
// With the widest vectors that the processor has.
void copy_with_vectors(const CopyArgs& args, int threads, CpuLoop loop);

}  // namespace gpubench::memcpy_workload

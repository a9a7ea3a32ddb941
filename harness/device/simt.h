// All that a portable GPU kernel may use of its device. One source compiles as CUDA, HIP and SYCL.
//
//   template <int kWarp>
//   GPUBENCH_DEVICE void scale(const ScaleArgs& args) { ... }
//   GPUBENCH_KERNEL(scale_fp32, ScaleArgs, scale<kWarp>)
//
// Inside GPUBENCH_KERNEL, kWarp is the warp size: from 4 to 64, and not the same on all of one
// vendor's devices. GPUBENCH_BOUNDED_KERNEL(entry, threads, Args, ...) promises blocks of at most
// that many threads, which may then use more registers. Grids and blocks have one dimension. Every
// lane of a warp must reach a ballot or shuffle, and lanes are not otherwise in step. Each mapping
// defines, in gpubench::simt:
//
//   thread_in_block(), block_threads(), block_index(), block_count()
//   block_barrier()             also orders the block's accesses to shared and global memory
//   block_shared<T>()           the block's one uninitialized T; call it once in a kernel
//   ballot(vote)                a LaneMask
//   shuffle(value, from_lane)   for values of 4 and 8 bytes
//   count_lanes(mask), first_lane(mask)   the latter is -1 if there is none
//   atomic_add(sum, amount)               relaxed: it orders nothing else
//   load_through_last_level(word)         a load that the last level of cache must see
//   load_via_caches(word)       64 bits by the threads' ordinary path, which every cache may serve
//   load_past_caches(word)      the same, asking this device's caches not to; they may not obey
//   Bytes16                     moves in one instruction; its address must be a multiple of 16
//   Fp16, Bf16                  they convert to and from float, and round to nearest
//
// SYCL lacks the following, so kernels that use them go in a file that is marked NOT_SYCL in CMake:
//
//   clock_ticks()               rises at DeviceInfo::clock_ticks_per_s
//   cycle_count()               of this multiprocessor's clock; zero if it has no wide counter
//   nap(ns)                     for up to twice that long
//   load_from_host(word)        sees what the host stores while the kernel runs
//   launch_shared()             the block's LaunchShape::shared_bytes, aligned to 16
//
// These are for a cooperative launch, which SYCL lacks too:
//
//   grid_barrier(word)          also orders all blocks' accesses; the word starts as zero
//   load_coherent(word)         8 or 16 bytes that another block stored before the last barrier
#pragma once

#include <cstdint>

namespace gpubench::simt {

// Wide enough for the warps of any vendor.
using LaneMask = std::uint64_t;

}  // namespace gpubench::simt

// The HIP stand-in names a mapping of its own.
#if defined(GPUBENCH_SIMT_MAPPING)
#include GPUBENCH_SIMT_MAPPING
#elif defined(SYCL_LANGUAGE_VERSION)
#include "device/simt/sycl.h"
#elif defined(__HIP__)
#include "device/simt/hip.h"
#else
#include "device/simt/cuda.h"
#endif

namespace gpubench::simt {

GPUBENCH_DEVICE std::int64_t thread_index() {
  return (std::int64_t{block_index()} * block_threads()) + thread_in_block();
}
GPUBENCH_DEVICE std::int64_t thread_count() {
  return std::int64_t{block_count()} * block_threads();
}

template <typename T>
GPUBENCH_DEVICE float widen(T value) {
  return static_cast<float>(value);
}
template <typename T>
GPUBENCH_DEVICE T narrow(float value) {
  return static_cast<T>(value);
}

}  // namespace gpubench::simt

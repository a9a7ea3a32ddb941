// All that a portable GPU kernel may use of its device. This is the mapping to CUDA.
//
//   template <int kWarp>
//   GPUBENCH_DEVICE void scale(const ScaleArgs& args) { ... }
//   GPUBENCH_KERNEL(scale_fp32, ScaleArgs, scale<simt::kWarpSize>)
//
// Grids and blocks have one dimension. Every lane of a warp must reach a ballot or shuffle.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

#define GPUBENCH_DEVICE __device__ __forceinline__
#define GPUBENCH_KERNEL(entry, Args, ...) \
  extern "C" __global__ void entry(const Args args) { __VA_ARGS__(args); }

namespace gpubench::simt {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kAllLanes = 0xffffffffU;

GPUBENCH_DEVICE unsigned thread_in_block() { return threadIdx.x; }
GPUBENCH_DEVICE unsigned block_index() { return blockIdx.x; }
GPUBENCH_DEVICE unsigned block_count() { return gridDim.x; }
GPUBENCH_DEVICE std::int64_t thread_index() {
  return (std::int64_t{blockIdx.x} * blockDim.x) + threadIdx.x;
}
GPUBENCH_DEVICE std::int64_t thread_count() { return std::int64_t{gridDim.x} * blockDim.x; }

GPUBENCH_DEVICE void block_barrier() { __syncthreads(); }
// The block's one uninitialized T.
template <typename T>
GPUBENCH_DEVICE T& block_shared() {
  __shared__ T value;
  return value;
}

// Wide enough for the warps of any vendor.
using LaneMask = std::uint64_t;
GPUBENCH_DEVICE LaneMask ballot(bool vote) { return __ballot_sync(kAllLanes, vote); }
GPUBENCH_DEVICE int count_lanes(LaneMask mask) { return __popcll(mask); }
// -1 if there is none.
GPUBENCH_DEVICE int first_lane(LaneMask mask) { return __ffsll(static_cast<long long>(mask)) - 1; }
template <typename T>
GPUBENCH_DEVICE T shuffle(T value, int from_lane) {
  return __shfl_sync(kAllLanes, value, from_lane);
}

// Relaxed: they order nothing else.
GPUBENCH_DEVICE void atomic_add(std::uint64_t* sum, std::uint64_t amount) {
  atomicAdd(reinterpret_cast<unsigned long long*>(sum), amount);
}
template <typename T>
GPUBENCH_DEVICE T atomic_exchange(T* place, T value) {
  return atomicExch(place, value);
}
// Sees what the host stores while the kernel runs.
GPUBENCH_DEVICE std::uint32_t load_from_host(const std::uint32_t* word) {
  return *static_cast<const volatile std::uint32_t*>(word);
}
// Bypasses the first-level cache, so that the last level sees every access.
GPUBENCH_DEVICE std::uint32_t load_through_last_level(const std::uint32_t* word) {
  return __ldcg(word);
}

GPUBENCH_DEVICE std::uint64_t nanoseconds() {
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}
GPUBENCH_DEVICE void nap(unsigned ns) { __nanosleep(ns); }

// Moves in one instruction; its address must be a multiple of 16.
using Bytes16 = uint4;

using Fp16 = __half;
using Bf16 = __nv_bfloat16;
GPUBENCH_DEVICE float widen(float value) { return value; }
GPUBENCH_DEVICE float widen(Fp16 value) { return __half2float(value); }
GPUBENCH_DEVICE float widen(Bf16 value) { return __bfloat162float(value); }
// Rounds to nearest.
template <typename T>
GPUBENCH_DEVICE T narrow(float value) {
  return T(value);
}

}  // namespace gpubench::simt

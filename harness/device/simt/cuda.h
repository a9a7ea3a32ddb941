// The mapping of simt.h to CUDA.
#pragma once

#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <type_traits>

#define GPUBENCH_DEVICE __device__ __forceinline__
#define GPUBENCH_KERNEL(entry, Args, ...)             \
  extern "C" __global__ void entry(const Args args) { \
    [[maybe_unused]] constexpr int kWarp = 32;        \
    __VA_ARGS__(args);                                \
  }
#define GPUBENCH_BOUNDED_KERNEL(entry, threads, Args, ...) \
  GPUBENCH_KERNEL(__launch_bounds__(threads, 1) entry, Args, __VA_ARGS__)

namespace gpubench::simt {

inline constexpr unsigned kAllLanes = 0xffffffffU;

GPUBENCH_DEVICE unsigned thread_in_block() { return threadIdx.x; }
GPUBENCH_DEVICE unsigned block_threads() { return blockDim.x; }
GPUBENCH_DEVICE unsigned block_index() { return blockIdx.x; }
GPUBENCH_DEVICE unsigned block_count() { return gridDim.x; }

GPUBENCH_DEVICE void block_barrier() { __syncthreads(); }
template <typename T>
GPUBENCH_DEVICE T& block_shared() {
  __shared__ T value;
  return value;
}

GPUBENCH_DEVICE LaneMask ballot(bool vote) { return __ballot_sync(kAllLanes, vote); }
GPUBENCH_DEVICE int count_lanes(LaneMask mask) { return __popcll(mask); }
GPUBENCH_DEVICE int first_lane(LaneMask mask) { return __ffsll(static_cast<long long>(mask)) - 1; }
template <typename T>
GPUBENCH_DEVICE T shuffle(T value, int from_lane) {
  return __shfl_sync(kAllLanes, value, from_lane);
}

GPUBENCH_DEVICE void atomic_add(std::uint64_t* sum, std::uint64_t amount) {
  atomicAdd(reinterpret_cast<unsigned long long*>(sum), amount);
}
GPUBENCH_DEVICE std::uint32_t load_from_host(const std::uint32_t* word) {
  return *static_cast<const volatile std::uint32_t*>(word);
}
GPUBENCH_DEVICE std::uint32_t load_through_last_level(const std::uint32_t* word) {
  return __ldcg(word);
}
GPUBENCH_DEVICE std::uint64_t load_via_caches(const std::uint64_t* word) { return __ldca(word); }
GPUBENCH_DEVICE std::uint64_t load_past_caches(const std::uint64_t* word) { return __ldcv(word); }

GPUBENCH_DEVICE std::uint64_t cycle_count() { return static_cast<std::uint64_t>(clock64()); }
GPUBENCH_DEVICE std::uint64_t clock_ticks() {
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}
GPUBENCH_DEVICE void nap(unsigned ns) { __nanosleep(ns); }

using Bytes16 = uint4;
using Fp16 = __half;
using Bf16 = __nv_bfloat16;

GPUBENCH_DEVICE void* launch_shared() {
  extern __shared__ Bytes16 all_launch_shared[];
  return all_launch_shared;
}
GPUBENCH_DEVICE void grid_barrier(std::uint32_t* /*word*/) {
  cooperative_groups::this_grid().sync();
}
template <typename Word>
GPUBENCH_DEVICE Word load_coherent(const Word* from) {
  using Bits = std::conditional_t<sizeof(Word) == sizeof(uint2), uint2, uint4>;
  return __builtin_bit_cast(Word, __ldcg(reinterpret_cast<const Bits*>(from)));
}

}  // namespace gpubench::simt

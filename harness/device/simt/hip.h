// The mapping of simt.h to AMD's GPUs. It uses clang's builtins alone, so that no ROCm is needed to
// build it, and no device library has to match the compiler.
#pragma once

#include <cstdint>

#define GPUBENCH_DEVICE __attribute__((device, always_inline)) inline
#define GPUBENCH_KERNEL(entry, Args, ...)                                \
  extern "C" __attribute__((global)) void entry(const Args args) {       \
    [[maybe_unused]] constexpr int kWarp = ::gpubench::simt::kWaveLanes; \
    __VA_ARGS__(args);                                                   \
  }
#define GPUBENCH_BOUNDED_KERNEL(entry, threads, Args, ...) \
  GPUBENCH_KERNEL(__attribute__((amdgpu_flat_work_group_size(1, threads))) entry, Args, __VA_ARGS__)

namespace gpubench::simt {

GPUBENCH_DEVICE unsigned thread_in_block() { return __builtin_amdgcn_workitem_id_x(); }
GPUBENCH_DEVICE unsigned block_threads() { return __builtin_amdgcn_workgroup_size_x(); }
GPUBENCH_DEVICE unsigned block_index() { return __builtin_amdgcn_workgroup_id_x(); }
// The hardware counts a grid in threads.
GPUBENCH_DEVICE unsigned block_count() { return __builtin_amdgcn_grid_size_x() / block_threads(); }

// The instruction alone does not wait for memory.
GPUBENCH_DEVICE void block_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
template <typename T>
GPUBENCH_DEVICE T& block_shared() {
  __attribute__((shared)) T value;
  return value;
}

// CDNA is of the gfx9 family. RDNA could run 64 lanes too, but HIP does not.
#if defined(__GFX8__) || defined(__GFX9__)
inline constexpr int kWaveLanes = 64;
GPUBENCH_DEVICE LaneMask ballot(bool vote) { return __builtin_amdgcn_ballot_w64(vote); }
#else
inline constexpr int kWaveLanes = 32;
GPUBENCH_DEVICE LaneMask ballot(bool vote) { return __builtin_amdgcn_ballot_w32(vote); }
#endif
GPUBENCH_DEVICE int count_lanes(LaneMask mask) { return __builtin_popcountll(mask); }
GPUBENCH_DEVICE int first_lane(LaneMask mask) { return mask == 0 ? -1 : __builtin_ctzll(mask); }

template <typename T>
GPUBENCH_DEVICE T shuffle(T value, int from_lane) {
  struct Words {
    int each[sizeof(T) / sizeof(int)];
  };
  auto words = __builtin_bit_cast(Words, value);
  // The lane is given as the address of a word.
  for (int& word : words.each) word = __builtin_amdgcn_ds_bpermute(from_lane * 4, word);
  return __builtin_bit_cast(T, words);
}

GPUBENCH_DEVICE void atomic_add(std::uint64_t* sum, std::uint64_t amount) {
  __scoped_atomic_fetch_add(sum, amount, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}
GPUBENCH_DEVICE std::uint32_t load_from_host(const std::uint32_t* word) {
  return __scoped_atomic_load_n(word, __ATOMIC_RELAXED, __MEMORY_SCOPE_SYSTEM);
}
// A plain load, since a streaming one would not displace anything from the Infinity Cache.
GPUBENCH_DEVICE std::uint32_t load_through_last_level(const std::uint32_t* word) { return *word; }

// Atomic, since a plain load of an address that all lanes share may go through the scalar cache.
using GlobalWord = const __attribute__((address_space(1))) std::uint64_t;
GPUBENCH_DEVICE std::uint64_t load_via_caches(const std::uint64_t* word) {
  return __scoped_atomic_load_n((GlobalWord*)word, __ATOMIC_RELAXED, __MEMORY_SCOPE_WVFRNT);
}
GPUBENCH_DEVICE std::uint64_t load_past_caches(const std::uint64_t* word) {
  return __scoped_atomic_load_n((GlobalWord*)word, __ATOMIC_RELAXED, __MEMORY_SCOPE_SYSTEM);
}

// The compiler's own counter has only 20 bits on RDNA 2 and 3, and the latter has no other.
GPUBENCH_DEVICE std::uint64_t cycle_count() {
#if defined(__GFX8__) || defined(__GFX9__) || defined(__GFX10__)
  return __builtin_amdgcn_s_memtime();
#elif defined(__GFX11__)
  return 0;
#else
  return __builtin_readcyclecounter();
#endif
}
// The counter that HIP calls wall_clock64.
GPUBENCH_DEVICE std::uint64_t clock_ticks() { return __builtin_readsteadycounter(); }
GPUBENCH_DEVICE void nap(unsigned ns) {
  constexpr unsigned kSlowestSleepNs = 128;  // 64 cycles at 500 MHz.
  for (unsigned slept = 0; slept < ns; slept += kSlowestSleepNs) __builtin_amdgcn_s_sleep(1);
}

using Bytes16 = std::uint32_t __attribute__((ext_vector_type(4)));
using Fp16 = _Float16;
using Bf16 = __bf16;

GPUBENCH_DEVICE void* launch_shared() {
  extern __attribute__((shared)) Bytes16 all_launch_shared[];
  return all_launch_shared;
}

// AMD's own is in the device libraries, which are not linked. The blocks add up to the word's top
// bit, so it flips when the last arrives, and the rest is zero again for the next barrier.
GPUBENCH_DEVICE void grid_barrier(std::uint32_t* word) {
  constexpr std::uint32_t kPhase = 1U << 31U;
  constexpr std::uint32_t kMostPolls = 1U << 27U;  // A minute or so.
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
  block_barrier();
  if (thread_in_block() == 0) {
    const std::uint32_t share = block_index() == 0 ? kPhase - (block_count() - 1) : 1;
    const std::uint32_t before =
        __scoped_atomic_fetch_add(word, share, __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
    for (std::uint32_t polls = 0;
         ((__scoped_atomic_load_n(word, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE) ^ before) &
          kPhase) == 0;
         ++polls) {
      if (polls == kMostPolls) __builtin_trap();
      __builtin_amdgcn_s_sleep(1);
    }
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
  }
  block_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
}
// The barrier's last fence has emptied the nearer caches.
template <typename Word>
GPUBENCH_DEVICE Word load_coherent(const Word* from) {
  return *from;
}

}  // namespace gpubench::simt

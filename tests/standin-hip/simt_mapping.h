// The mapping of simt.h to the host. One thread runs at a time, so nothing needs to be atomic.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#include "grid.h"

#define GPUBENCH_DEVICE inline
#define GPUBENCH_KERNEL(entry, Args, ...)                                    \
  struct entry {                                                             \
    template <int kWarp>                                                     \
    static void run(const std::byte* argument) {                             \
      __VA_ARGS__(*reinterpret_cast<const Args*>(argument));                 \
    }                                                                        \
    static inline const bool kEntered =                                      \
        ::standin::enter_kernel(#entry, {sizeof(Args), &run<32>, &run<64>}); \
  };
#define GPUBENCH_BOUNDED_KERNEL(entry, threads, Args, ...) GPUBENCH_KERNEL(entry, Args, __VA_ARGS__)

namespace gpubench::simt {

inline unsigned thread_in_block() { return standin::running.thread; }
inline unsigned block_threads() { return standin::running.threads; }
inline unsigned block_index() { return standin::running.block; }
inline unsigned block_count() { return standin::running.blocks; }

inline void block_barrier() { standin::wait_for_block(); }
template <typename T>
T& block_shared() {
  static_assert(sizeof(T) <= standin::kSharedBytes);
  return *reinterpret_cast<T*>(standin::shared_memory(sizeof(T)));
}
inline void* launch_shared() { return standin::shared_memory(standin::running.shared_bytes); }
inline void grid_barrier(std::uint32_t* /*word*/) { standin::wait_for_grid(); }

inline LaneMask ballot(bool vote) { return standin::exchange(vote ? 1 : 0).nonzero; }
inline int count_lanes(LaneMask mask) { return std::popcount(mask); }
inline int first_lane(LaneMask mask) { return mask == 0 ? -1 : std::countr_zero(mask); }
template <typename T>
T shuffle(T value, int from_lane) {
  std::uint64_t word = 0;
  std::memcpy(&word, &value, sizeof(T));
  word = standin::exchange(word).values[static_cast<unsigned>(from_lane) % 64];
  std::memcpy(&value, &word, sizeof(T));
  return value;
}

inline void atomic_add(std::uint64_t* sum, std::uint64_t amount) { *sum += amount; }
inline std::uint32_t load_through_last_level(const std::uint32_t* word) { return *word; }

inline void nap(unsigned ns) { standin::running.now_ns += ns; }
inline std::uint32_t load_from_host(const std::uint32_t* word) {
  constexpr unsigned kPollNs = 1000;
  nap(kPollNs);
  return *static_cast<const volatile std::uint32_t*>(word);
}
inline std::uint64_t load_via_caches(const std::uint64_t* word) {
  constexpr unsigned kHitNs = 50;
  if (thread_in_block() == 0) nap(kHitNs);  // The block's other threads wait at the same time.
  return *word;
}
inline std::uint64_t load_past_caches(const std::uint64_t* word) {
  constexpr unsigned kMissNs = 500;
  nap(kMissNs);
  return *word;
}
inline std::uint64_t cycle_count() {
  constexpr unsigned kCyclesPerNs = 2;
  return standin::running.now_ns * kCyclesPerNs;
}
inline std::uint64_t clock_ticks() {
  constexpr unsigned kReadNs = 4;
  nap(kReadNs);
  return standin::running.now_ns / standin::running.tick_ns;
}

using Bytes16 = std::uint32_t __attribute__((vector_size(16)));
template <typename Word>
Word load_coherent(const Word* from) {
  return *from;
}
#ifdef __aarch64__
using Fp16 = __fp16;
#else
using Fp16 = _Float16;
#endif

// The upper half of a float, rounded to the nearest and then to even.
class Bf16 {
 public:
  Bf16() = default;
  explicit Bf16(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    upper_ = std::isnan(value) ? 0x7fc0 : (bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U;
  }
  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{upper_} << 16U); }

 private:
  std::uint16_t upper_;
};

}  // namespace gpubench::simt

#include "amd_matrix.h"  // It needs the types above.

// The steps of a stable radix sort that one block takes together, for any warp size.
#pragma once

#include "device/simt.h"
#include "kernels/cache_lookup/args.h"

namespace gpubench::cache_lookup {

// Holds up to kSortTurns entries in each thread. The whole block must call every function.
template <int kWarp>
class Tile {
 public:
  static constexpr int kThreads = sort_threads(kWarp);
  static constexpr int kCapacity = kThreads * kSortTurns;
  static constexpr int kOwnDigits = kDigits / kThreads;

  // A number for each of the consecutive digits that this thread looks after.
  struct PerDigit {
    std::uint32_t at[kOwnDigits];
  };

  [[nodiscard]] GPUBENCH_DEVICE int own_digit(int nth) const {
    return (thread_ * kOwnDigits) + nth;
  }

  // Takes as many of `count` entries as fit. Each warp's are consecutive.
  GPUBENCH_DEVICE void load(const std::uint64_t* from, int count) {
    count = count < kCapacity ? count : kCapacity;
    turns_ = (count + kThreads - 1) / kThreads;
    const int first = (warp_ * turns_ * kWarp) + lane_;
    const int until_end = (count - first + kWarp - 1) / kWarp;
    held_ = until_end < turns_ ? until_end : turns_;
#pragma unroll
    for (int turn = 0; turn < kSortTurns; ++turn)
      entries_[turn] = turn < held_ ? from[first + (turn * kWarp)] : 0;
  }

  // Counts each warp's digits, and ranks each entry among the warp's others with that digit.
  template <typename DigitOf>
  GPUBENCH_DEVICE void rank(const DigitOf& digit_of) {
    std::uint32_t* const counters = shared_.counters[warp_];
#pragma unroll
    for (int first = 0; first < kDigits; first += kWarp) counters[first + lane_] = 0;
    simt::block_barrier();
#pragma unroll
    for (int turn = 0; turn < kSortTurns; ++turn) {
      if (turn >= turns_) continue;
      const unsigned digit = digit_of(entries_[turn]);
      const simt::LaneMask alike = lanes_with(digit, turn < held_);
      const int before = simt::count_lanes(alike & ((simt::LaneMask{1} << lane_) - 1));
      std::uint32_t earlier = 0;
      if (turn < held_ && before == 0) {
        earlier = counters[digit];
        counters[digit] = earlier + simt::count_lanes(alike);
      }
      ranks_[turn] =
          simt::shuffle(earlier, turn < held_ ? simt::first_lane(alike) : lane_) + before;
      simt::block_barrier();  // Another lane may count this digit next.
    }
  }

  // After `rank`.
  GPUBENCH_DEVICE void add_counts(PerDigit& counts) const {
#pragma unroll
    for (int nth = 0; nth < kOwnDigits; ++nth) {
#pragma unroll
      for (const auto& counters : shared_.counters) counts.at[nth] += counters[own_digit(nth)];
    }
    simt::block_barrier();
  }

  // After `rank`. Each digit's entries go to its place, which moves past them. The whole block may
  // read them afterwards.
  template <typename DigitOf>
  GPUBENCH_DEVICE void move(const DigitOf& digit_of, PerDigit& places, std::uint64_t* to) const {
#pragma unroll
    for (int nth = 0; nth < kOwnDigits; ++nth) {
#pragma unroll
      for (auto& counters : shared_.counters) {
        const std::uint32_t count = counters[own_digit(nth)];
        counters[own_digit(nth)] = places.at[nth];
        places.at[nth] += count;
      }
    }
    simt::block_barrier();
#pragma unroll
    for (int turn = 0; turn < kSortTurns; ++turn) {
      const std::uint64_t entry = entries_[turn];
      if (turn < held_) to[shared_.counters[warp_][digit_of(entry)] + ranks_[turn]] = entry;
    }
    simt::block_barrier();
  }

  // The sum of the lower threads' values.
  [[nodiscard]] GPUBENCH_DEVICE std::uint32_t sum_before(std::uint32_t value) const {
    std::uint32_t sum = value;
#pragma unroll
    for (int reach = 1; reach < kWarp; reach *= 2) {
      const std::uint32_t lower = simt::shuffle(sum, lane_ >= reach ? lane_ - reach : lane_);
      if (lane_ >= reach) sum += lower;
    }
    if (lane_ == kWarp - 1) shared_.sums[warp_] = sum;
    simt::block_barrier();
#pragma unroll
    for (int warp = 0; warp < kWarps; ++warp) sum += warp < warp_ ? shared_.sums[warp] : 0;
    simt::block_barrier();
    return sum - value;
  }

  // Where each digit's entries start, given how many there are.
  [[nodiscard]] GPUBENCH_DEVICE PerDigit starts_of(const PerDigit& counts) const {
    std::uint32_t own = 0;
#pragma unroll
    for (const std::uint32_t count : counts.at) own += count;
    PerDigit starts{{sum_before(own)}};
#pragma unroll
    for (int nth = 1; nth < kOwnDigits; ++nth)
      starts.at[nth] = starts.at[nth - 1] + counts.at[nth - 1];
    return starts;
  }

 private:
  static constexpr int kWarps = kThreads / kWarp;

  struct Shared {
    std::uint32_t counters[kWarps][kDigits];
    std::uint32_t sums[kWarps];
  };

  static GPUBENCH_DEVICE simt::LaneMask lanes_with(unsigned digit, bool present) {
    simt::LaneMask alike = simt::ballot(present);
#pragma unroll
    for (unsigned bit = 0; bit < kDigitBits; ++bit) {
      const bool is_set = ((digit >> bit) & 1U) != 0;
      const simt::LaneMask set = simt::ballot(is_set);
      alike &= is_set ? set : ~set;
    }
    return alike;
  }

  Shared& shared_ = simt::block_shared<Shared>();
  int thread_ = static_cast<int>(simt::thread_in_block());
  int lane_ = static_cast<int>(simt::thread_in_block() % kWarp);
  int warp_ = static_cast<int>(simt::thread_in_block() / kWarp);
  int turns_ = 0;  // The same in the whole block.
  int held_ = 0;   // The turns in which this thread has an entry.
  std::uint64_t entries_[kSortTurns] = {};
  std::uint32_t ranks_[kSortTurns] = {};
};

}  // namespace gpubench::cache_lookup

// What the host and the GPU kernels agree on: the values that ranks send, and should receive.
#pragma once

#include <cstdint>

#include "device/kernel_image.h"

namespace gpubench {

const KernelImage& collective_image();

namespace collective {

// No value or sum is larger, so every dtype holds them exactly, whatever the order of the
// additions.
inline constexpr int kLargestValue = 127;

// A range of elements, each the sum of what some ranks send at one index.
struct Sums {
  std::int64_t count;
  std::int64_t first_index;
  int first_rank;
  int ranks;
  int largest_term;

  // From 1, so that a rank that is left out always shows.
  [[nodiscard]] constexpr int at(std::int64_t offset) const {
    int sum = 0;
    for (int rank = first_rank; rank < first_rank + ranks; ++rank) {
      auto bits = (static_cast<std::uint64_t>(first_index + offset) * 64) + rank + 1;
      bits *= 0x9e3779b97f4a7c15U;
      bits = (bits ^ (bits >> 32U)) * 0xbf58476d1ce4e5b9U;
      sum += 1 + static_cast<int>(((bits >> 40U) * largest_term) >> 24U);
    }
    return sum;
  }
};

struct RangeArgs {
  Sums sums;
  void* elements;
  int width;
  const std::uint64_t* encodings;  // Of each value, in the dtype.
  std::uint64_t* wrong;            // A check adds the number that differ.
};

}  // namespace collective
}  // namespace gpubench

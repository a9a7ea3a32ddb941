#pragma once

#include <cstdint>

#include "device/kernel_image.h"

namespace gpubench {

const KernelImage& cache_latency_image();
const KernelImage& cache_latency_clock_image();

namespace cache_latency {

// Nodes `stride` bytes apart, each of which holds the address of the next in one cycle. The node
// at any step is computed alone, so a ring is linked, warmed and checked without following it.
struct Ring {
  std::uint64_t base;
  std::uint64_t stride;
  std::uint64_t nodes;
  unsigned shuffled_bits;  // Enough to number the nodes; zero leaves them in address order.

  // `step` is below `nodes`. Each operation permutes the numbers of that many bits, and repeating
  // them until the result is a node's number permutes the nodes.
  [[nodiscard]] constexpr std::uint64_t offset_at(std::uint64_t step) const {
    if (shuffled_bits == 0) return step * stride;
    const std::uint64_t mask = (std::uint64_t{1} << shuffled_bits) - 1;
    const unsigned half = (shuffled_bits + 1) / 2;
    std::uint64_t node = step;
    while (true) {
      node = ((node * 0x9e3779b97f4a7c15U) + 0x632be59bd9b4e019U) & mask;
      node = ((node ^ (node >> half)) * 0xbf58476d1ce4e5b9U) & mask;
      node = ((node ^ (node >> half)) * 0x94d049bb133111ebU) & mask;
      node ^= node >> half;
      if (node < nodes) return node * stride;
    }
  }
  [[nodiscard]] constexpr std::uint64_t address_at(std::uint64_t step) const {
    return base + offset_at(step);
  }
  // Takes a step below twice `nodes` back into the first lap.
  [[nodiscard]] constexpr std::uint64_t wrap(std::uint64_t step) const {
    return step < nodes ? step : step - nodes;
  }
};

// Loads that follow each other with no instruction between them.
inline constexpr std::uint64_t kLoadsPerLeg = 32;

// Where a chase stands. Each launch goes on from there.
struct Cursor {
  std::uint64_t address;
  std::uint64_t launches;
  // The sum of the addresses that the latest launch reached at the end of each leg, and of itself.
  // Unlike `address`, it shows the loss of a whole lap.
  std::uint64_t trail;
};

// How long one launch chased, by two clocks.
struct Lapse {
  std::uint64_t cycles;
  std::uint64_t ticks;
};

inline constexpr std::uint64_t kLapsesKept = 16;

struct ChaseArgs {
  Ring ring;
  Cursor* cursor;
  Lapse* lapses;       // Of the latest launches. Only the kernels that read clocks use it.
  std::uint64_t step;  // At which the cursor should stand.
  std::uint64_t loads;
  std::uint32_t chasing_block;
  bool touch_first;  // The block reads the whole ring before its first thread sets out.
};

}  // namespace cache_latency
}  // namespace gpubench

// What the host must know of tiled_gemm.h.
#pragma once

#include <cstdint>

namespace gpubench {

// One factor of a product, as lines that run along the depth. One of its steps is 1.
struct GemmFactor {
  const void* data;
  std::int64_t lines;
  std::int64_t line_step;  // In elements.
  std::int64_t depth_step;
};

// A block computes a square of the product, with one of these sides.
inline constexpr int kSmallGemmTile = 64;
inline constexpr int kLargeGemmTile = 128;
inline constexpr int kFmaGemmThreads = 256;
inline constexpr int kMatrixGemmWarps = 4;

constexpr std::int64_t gemm_tiles(std::int64_t lines, int side) {
  return (lines + side - 1) / side;
}

namespace tiled {

// The depth is taken in chunks of so many 16-byte words.
inline constexpr int kChunkWords = 4;

// Of a word in a chunk. No bank is met twice by eight lanes that go down the lines, along two
// lines, or along two words of every other line.
constexpr unsigned place_of(unsigned line, unsigned word) {
  return (line / 8 * 8 * kChunkWords) +
         (((line % 8 * kChunkWords) + word) ^ (line / 2 % 4 * 5 / 2));
}

}  // namespace tiled
}  // namespace gpubench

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

}  // namespace gpubench

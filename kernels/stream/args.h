#pragma once

#include <cstdint>

#include "device/kernel_image.h"

namespace gpubench {

const KernelImage& stream_image();

namespace stream_workload {

// The most threads in a block, over the fewest in a warp.
inline constexpr int kMostWarps = 512 / 4;

// The arrays start at multiples of 64 bytes. There is no double here, which some devices lack.
struct StreamArgs {
  void* out;  // For dot, one sum for each block of a GPU or thread of a CPU.
  const void* x;
  const void* y;
  std::int64_t bytes;  // Of one array.
  float scalar;
};

}  // namespace stream_workload
}  // namespace gpubench

#pragma once

#include <algorithm>
#include <cstdint>

#include "core/arithmetic.h"
#include "device/device.h"

namespace gpubench {

inline constexpr std::uint32_t kBlockThreads = 256;

// A grid for a kernel that strides over `threads` threads' worth of work: enough blocks to fill the
// device, and no idle ones.
inline LaunchShape striding_grid(const DeviceInfo& device, std::int64_t threads) {
  constexpr std::int64_t kBlocksPerProcessor = 8;
  const std::int64_t blocks = std::clamp<std::int64_t>(
      ceil_div<std::int64_t>(threads, kBlockThreads), 1, device.processors * kBlocksPerProcessor);
  return {.blocks = static_cast<std::uint32_t>(blocks), .threads = kBlockThreads};
}

}  // namespace gpubench

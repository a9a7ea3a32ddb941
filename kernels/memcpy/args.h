#pragma once

#include <cstdint>

#include "device/kernel_image.h"

namespace gpubench {

const KernelImage& memcpy_image();

namespace copy {

// Loads that each GPU thread has in flight before its first store.
inline constexpr int kLoadsInFlight = 4;

// Both addresses are multiples of 64.
struct CopyArgs {
  std::uint8_t* to;
  const std::uint8_t* from;
  std::int64_t bytes;
};

}  // namespace copy
}  // namespace gpubench

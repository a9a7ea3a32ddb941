#pragma once

#include <cstdint>

#include "device/kernel_image.h"

namespace gpubench {

const KernelImage& memset_image();

namespace memset_workload {

// Of any size and alignment.
struct FillArgs {
  std::uint8_t* to;
  std::int64_t bytes;
  std::uint8_t value;
};

}  // namespace memset_workload
}  // namespace gpubench

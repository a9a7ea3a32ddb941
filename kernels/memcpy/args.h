#pragma once

#include <cstdint>

#include "device/kernel_image.h"

namespace gpubench {

const KernelImage& memcpy_image();

namespace memcpy_workload {

// Of any size and alignment. A GPU may read up to 15 bytes on either side of the source, within the
// 16-byte words that hold its ends.
struct CopyArgs {
  std::uint8_t* to;
  const std::uint8_t* from;
  std::int64_t bytes;
};

// Copies that share one launch, since nothing makes two kernels run at the same time.
struct TogetherArgs {
  const CopyArgs* copies;
  unsigned count;
};

}  // namespace memcpy_workload
}  // namespace gpubench

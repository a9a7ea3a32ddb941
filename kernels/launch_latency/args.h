#pragma once

#include <cstdint>

#include "device/kernel_image.h"

namespace gpubench {

const KernelImage& launch_latency_image();

namespace launch_latency {

struct TallyArgs {
  std::uint64_t* count;
};

}  // namespace launch_latency
}  // namespace gpubench

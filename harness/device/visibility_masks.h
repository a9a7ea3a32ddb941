// The environment variables that hide GPUs from a process.
#pragma once

#include <array>
#include <string_view>

namespace gpubench {

struct VisibilityMask {
  std::string_view backend;
  const char* variable;
  // A container's runtime reads it, and leaves out the cards. The driver inside does not read it.
  bool is_for_container = false;
};

// HIP's are in the order in which they apply: each numbers the GPUs that the one before has left.
inline constexpr auto kVisibilityMasks = std::to_array<VisibilityMask>({
    {"cuda", "CUDA_VISIBLE_DEVICES"},
    {"cuda", "NVIDIA_VISIBLE_DEVICES", true},
    {"hip", "ROCR_VISIBLE_DEVICES"},
    {"hip", "HIP_VISIBLE_DEVICES"},
    {"hip", "CUDA_VISIBLE_DEVICES"},
    {"hip", "GPU_DEVICE_ORDINAL"},
    {"sycl", "ZE_AFFINITY_MASK"},
    {"sycl", "ONEAPI_DEVICE_SELECTOR"},
});

}  // namespace gpubench

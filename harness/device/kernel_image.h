#pragma once

#include <string_view>

namespace gpubench {

// The compiled form of one file of SIMT kernels, for each back end. `gpubench_add_kernels` in CMake
// defines one; code is empty where a back end was not built.
struct KernelImage {
  std::string_view name;
  std::string_view cuda_fatbin;
};

}  // namespace gpubench

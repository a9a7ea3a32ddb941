// The vendors' libraries that are opened at run time, and the one search that finds them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/shared_library.h"
#include "model/device_info.h"

namespace gpubench {

enum class VendorLibrary : std::uint8_t {
  cudnn,
  nvrtc,
  cublas,
  cublaslt,
  nccl,
  cupti,
  hiprtc,
  hipblaslt,
  rccl,
  onednn
};

template <>
inline constexpr auto kEnumNames<VendorLibrary> =
    names("cuDNN", "NVRTC", "cuBLAS", "cuBLASLt", "NCCL", "CUPTI", "hipRTC", "hipBLASLt", "RCCL",
          "oneDNN");

struct FoundLibrary {
  std::optional<SharedLibrary> library;  // Absent if no file loads.
  std::filesystem::path path;
  int cuda_major = 0;  // That it was built for; zero if it does not say.
  // Why it will not work, in a sentence that names it. One that loads may be for another driver.
  std::string problem;
};

std::vector<VendorLibrary> libraries_for(const DeviceInfo& device);
const char* variable_of(VendorLibrary which);

// The file that its variable names; or else the first that suits the device and its driver; or else
// the first that loads. Only that file is loaded, so a plan may ask. The answer is kept.
const FoundLibrary& find_library(VendorLibrary which, const DeviceInfo& device);
// For workers: the same, with the libraries that it will ask the loader for by name.
const FoundLibrary& open_library(VendorLibrary which, const DeviceInfo& device);

// These open it, and throw CaseFailure (`declined`) if it has a problem.
const SharedLibrary& require_library(VendorLibrary which, const DeviceInfo& device);
// Its version and file.
std::string describe_library(VendorLibrary which, const DeviceInfo& device);

}  // namespace gpubench

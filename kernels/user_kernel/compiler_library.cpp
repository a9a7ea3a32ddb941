#include "kernels/user_kernel/compiler_library.h"

#include <fmt/format.h>

#include <algorithm>

#include "device/library_places.h"
#include "device/vendor_libraries.h"

namespace gpubench::user_kernel {
namespace {

namespace fs = std::filesystem;

// For CUDA 12, NVIDIA's wheels keep libcu++ and the compiler's own headers apart from the rest.
std::vector<std::string> folders_with(const fs::path& root) {
  std::vector<fs::path> folders{root / "include", root / "include/cccl"};
  if (root.filename() == "cuda_runtime") {
    for (const char* wheel : {"cuda_cccl", "cuda_nvcc"}) {
      folders.push_back(root.parent_path() / wheel / "include");
    }
  }
  std::erase_if(folders, [](const fs::path& folder) {
    std::error_code error;
    return !fs::exists(folder, error);
  });
  return {folders.begin(), folders.end()};
}

}  // namespace

CompilerLibrary CompilerLibrary::open_for(const DeviceInfo& device) {
  const bool hip = device.backend == "hip";
  const FoundLibrary& found =
      open_library(hip ? VendorLibrary::hiprtc : VendorLibrary::nvrtc, device);
  std::string why = found.problem;
  if (found.library) {
    // If it is newer than the driver, the driver decides.
    CompilerLibrary compiler(*found.library, found.path, hip);
    if (hip || compiler.newest_arch_for(device) != 0) return compiler;
    why = fmt::format("NVRTC {} cannot compile for {}; name an older one in {}",
                      compiler.version().first, device.arch, variable_of(VendorLibrary::nvrtc));
  }
  throw CaseFailure(
      Failure::declined,
      fmt::format("there is no run-time compiler, so only an 'image' can run: {}", why));
}

std::pair<int, int> CompilerLibrary::version() const {
  std::pair<int, int> numbers;
  call("Version", &numbers.first, &numbers.second);
  return numbers;
}

int CompilerLibrary::newest_arch_for(const DeviceInfo& device) const {
  int count = 0;
  call("GetNumSupportedArchs", &count);
  std::vector<int> archs(count);
  call("GetSupportedArchs", archs.data());
  const int own = device.arch.starts_with("sm_") ? leading_number(device.arch.substr(3), 0) : 0;
  std::erase_if(archs, [own](int arch) { return arch > own; });
  return archs.empty() ? 0 : std::ranges::max(archs);
}

std::vector<std::string> CompilerLibrary::header_folders() const {
  const fs::path own = path_.parent_path().parent_path();
  // conda keeps them under targets, and NVIDIA's wheels for CUDA 12 in a package of their own.
  std::vector<fs::path> roots{own, own / "targets/x86_64-linux", own / "targets/sbsa-linux",
                              own.parent_path() / "cuda_runtime"};
  std::ranges::copy(toolkit_roots(is_hip_ ? Toolkit::rocm : Toolkit::cuda),
                    std::back_inserter(roots));
  for (const fs::path& root : roots) {
    std::error_code error;
    if (fs::exists(root / "include" / (is_hip_ ? "hip" : "cuda_fp16.h"), error))
      return folders_with(root);
  }
  return {};
}

}  // namespace gpubench::user_kernel

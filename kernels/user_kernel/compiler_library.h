// The calls that NVRTC and hipRTC share, and where their headers are.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/errors.h"
#include "core/shared_library.h"
#include "model/device_info.h"

namespace gpubench::user_kernel {

class CompilerLibrary {
 public:
  // The one that suits the device and its driver. Throws CaseFailure (`declined`).
  static CompilerLibrary open_for(const DeviceInfo& device);

  // `name` lacks the prefix. Gives the result, of which zero is success.
  template <typename... Args>
  int call(const std::string& name, Args... args) const {
    const auto function = library_.find<int (*)(Args...)>((prefix() + name).c_str());
    if (function == nullptr) {
      throw CaseFailure(Failure::declined, path_.string() + " lacks " + prefix() + name);
    }
    return function(args...);
  }

  [[nodiscard]] bool is_hip() const { return is_hip_; }
  [[nodiscard]] std::string prefix() const { return is_hip_ ? "hiprtc" : "nvrtc"; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::pair<int, int> version() const;
  // NVRTC's newest architecture that the device can run, such as 90; zero if there is none.
  [[nodiscard]] int newest_arch_for(const DeviceInfo& device) const;
  // Where the toolkit's own headers are, such as cuda_fp16.h.
  [[nodiscard]] std::vector<std::string> header_folders() const;

 private:
  CompilerLibrary(SharedLibrary library, std::filesystem::path path, bool is_hip)
      : library_(std::move(library)), path_(std::move(path)), is_hip_(is_hip) {}

  SharedLibrary library_;
  std::filesystem::path path_;
  bool is_hip_;
};

}  // namespace gpubench::user_kernel

// Helpers for every unit test.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/errors.h"
#include "core/safetensors.h"
#include "model/device_info.h"

namespace gpubench::test {

// A fresh folder, removed with all that is in it.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // Makes any folders on the way, and returns the file's path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view content);

 private:
  std::filesystem::path path_;
};

// Sets a variable of the environment, and puts back what it was.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> before_;
};

// A path under tests/data.
std::filesystem::path data_path(const std::filesystem::path& name);

// The message of the Error that `action` throws. Throwing none fails the test.
template <typename Error = InputError>
std::string error_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return "";
}

// The message of the CaseFailure, which must be of this kind, that `action` throws.
std::string failure_from(Failure kind, const std::function<void()>& action);

// The device that GPUBENCH_TEST_DEVICE and GPUBENCH_TEST_WARP_SIZE name, which must be there, or
// else the first GPU. If there is none, the running test is marked as skipped, and the caller only
// has to return.
std::optional<DeviceInfo> gpu_or_skip();

struct FloatTensor {
  Shape shape;
  std::vector<float> values;
};

// The bytes of a safetensors file, from its JSON header or from F32 tensors.
std::string safetensors_bytes(std::string_view header, std::string_view data);
std::string safetensors_bytes(const std::map<std::string, FloatTensor>& tensors,
                              const std::map<std::string, std::string>& metadata);

}  // namespace gpubench::test

#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "core/descriptor.h"
#include "core/errors.h"

namespace gpubench {

// A private folder in TMPDIR, removed with all that is in it.
class TemporaryFolder {
 public:
  // Throws CouldNotTell.
  TemporaryFolder() {
    std::error_code error;
    std::string name = std::filesystem::temp_directory_path(error) / "gpubench-XXXXXX";
    if (error || mkdtemp(name.data()) == nullptr) {
      throw CouldNotTell("cannot make a folder in TMPDIR: " +
                         (error ? error.message() : errno_text()));
    }
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace gpubench

#pragma once

#include <map>
#include <string>
#include <vector>

namespace gpubench {

// What ran a user's Python function or reference.
struct PythonInfo {
  std::string version;
  std::map<std::string, std::string> packages;  // Their versions.
  std::map<std::string, std::string> modules;   // The hashes of the user's own.
  std::vector<std::string> unwatched_files;     // Of those that the kernel's hash does not cover.
};

}  // namespace gpubench

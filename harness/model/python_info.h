#pragma once

#include <map>
#include <string>

namespace gpubench {

// What ran a user's Python function or reference.
struct PythonInfo {
  std::string version;
  std::map<std::string, std::string> packages;  // Their versions.
  std::map<std::string, std::string> modules;   // The hashes of the user's own.
};

}  // namespace gpubench

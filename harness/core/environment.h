#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace gpubench {

// A variable that is set but empty counts as unset.
inline std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace gpubench

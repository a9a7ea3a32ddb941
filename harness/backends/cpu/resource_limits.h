// What containers and batch schedulers leave of the machine.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace gpubench {

struct ResourceLimits {
  std::optional<std::int64_t>
      memory_bytes;                  // The least of what is available and each cgroup's limit.
  std::optional<double> processors;  // The tightest cgroup quota.
};

// `root` is the folder that holds proc/ and sys/.
ResourceLimits read_resource_limits(const std::filesystem::path& root = "/");

}  // namespace gpubench

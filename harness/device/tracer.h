// A record of when each kernel, copy and fill of this process ran, on any stream.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gpubench {

struct Activity {
  std::string name;
  std::uint64_t start_ns = 0;  // Both are zero if they could not be collected.
  std::uint64_t end_ns = 0;
  std::uint64_t stream = 0;                // Unique among all the devices.
  std::optional<std::uint64_t> queued_ns;  // When the host's call began, if one is known.
};

// Tracing lasts until the process ends, and slows its calls.
class Tracer {
 public:
  virtual ~Tracer() = default;
  // Those since the last call. The devices must be idle. Throws CaseFailure if any were lost.
  virtual std::vector<Activity> take() = 0;
};

}  // namespace gpubench

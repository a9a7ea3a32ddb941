// What one device did under the load of --soak.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/codes.h"
#include "model/work.h"

namespace gpubench {

struct SoakReading {
  double seconds = 0;     // Since the load began.
  double flop_per_s = 0;  // Since the reading before.
  std::optional<double> clock_hz;
  std::optional<double> power_w;
  std::optional<double> temperature_c;
};

struct Soak {
  std::string device;
  std::string load;  // Its workload and parameters.
  std::int64_t compared_results = 0;
  std::vector<SoakReading> readings;
  // Device::error_counts, before the load and after the device's last case.
  Counters errors_before;
  Counters errors_after;
  std::optional<Note> failure;
};

// Of the counters that were read both times, those that rose, and by how much.
inline Counters new_errors(const Soak& soak) {
  Counters risen;
  for (const auto& [name, count] : soak.errors_after) {
    const auto before = soak.errors_before.find(name);
    if (before != soak.errors_before.end() && count > before->second)
      risen[name] = count - before->second;
  }
  return risen;
}

}  // namespace gpubench

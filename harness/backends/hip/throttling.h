// Why an AMD card is throttling, from readings that mean different things on each generation.
#pragma once

#include <optional>
#include <string_view>

#include "backends/hip/gpu_metrics.h"
#include "model/device_info.h"

namespace gpubench::hip {

class ThrottleWatch {
 public:
  // The limit is the temperature at which the card slows down.
  ThrottleWatch(std::string_view arch, std::optional<double> hotspot_limit_c);

  // Where the card counts time throttled, this covers the time since the last call, and the first
  // call cannot tell.
  ThrottleReasons reasons(const GpuMetrics& metrics);

 private:
  ThrottleReasons from_counters(const Residencies& now);
  [[nodiscard]] ThrottleReasons from_flags(const GpuMetrics& metrics) const;

  bool has_flags_;
  bool hotspot_flag_sticks_;
  std::optional<double> hotspot_limit_c_;
  std::optional<Residencies> latest_;
};

}  // namespace gpubench::hip

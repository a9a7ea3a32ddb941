#include "workload/automatic_size.h"

#include <algorithm>
#include <cmath>

#include "model/measure_settings.h"

namespace gpubench {

double cache_to_outgrow(const DeviceInfo& device) {
  return static_cast<double>(cache_bytes_to_evict(device));
}

std::int64_t automatic_size(const SizeRule& rule, const DeviceInfo& device) {
  constexpr double kMostOnCpu = 1 << 30;
  constexpr double kFinestStep = 1 << 20;
  auto step = static_cast<double>(rule.step);
  double size = step;
  if (rule.traffic > 0) {
    size += step * std::floor(kTrafficOverCache * cache_to_outgrow(device) / rule.traffic / step);
  }
  if (!device.is_gpu) size = std::min(size, std::max(step, kMostOnCpu / rule.allocated));
  // Of the whole memory, since what is free would give each run another size.
  if (device.memory_bytes > 0) {
    size = std::min(size, static_cast<double>(device.memory_bytes) / 2 / rule.allocated);
  }
  while (step > size && step > kFinestStep) step /= 2;
  return static_cast<std::int64_t>(step * std::max(std::floor(size / step), 1.0));
}

}  // namespace gpubench

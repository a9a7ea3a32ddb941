#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/case.h"
#include "model/device_info.h"

namespace gpubench {

class Workload;
using Workloads = std::span<const Workload* const>;

struct Plan {
  std::string name;
  std::vector<DeviceInfo> devices;
  std::vector<Case> cases;  // Every requested case for the first device, then for the next.
  Workloads workloads;      // All that the program has. Results do not store them.
};

}  // namespace gpubench

#pragma once

#include <string>
#include <vector>

#include "model/case.h"
#include "model/device_info.h"

namespace gpubench {

struct Plan {
  std::string name;
  std::vector<DeviceInfo> devices;
  std::vector<Case> cases;  // Every requested case for the first device, then for the next.
};

}  // namespace gpubench

#pragma once

#include <memory>

#include "device/device.h"

namespace gpubench {

// Never throws: a missing or broken runtime is part of the report.
BackendReport list_hip_devices();
std::unique_ptr<Device> open_hip_device(const DeviceInfo& info);

}  // namespace gpubench

#pragma once

#include <memory>

#include "device/device.h"

namespace gpubench {

// All the processors that this process may use make one device.
BackendReport list_cpu_devices();
std::unique_ptr<Device> open_cpu_device(const DeviceInfo& info);

}  // namespace gpubench

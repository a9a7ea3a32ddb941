#pragma once

#include <memory>

#include "device/device.h"

namespace gpubench {

// Never throws: a missing or broken driver is part of the report.
BackendReport list_cuda_devices();
std::unique_ptr<Device> open_cuda_device(const DeviceInfo& info);

}  // namespace gpubench

// The back ends of this build. Only a worker process calls these, since they load drivers.
#pragma once

#include <memory>

#include "device/device.h"

namespace gpubench {

// GPUs come first, and the CPU last.
Machine list_devices(bool with_gpus = true);
std::unique_ptr<Device> open_device(const DeviceInfo& info);

}  // namespace gpubench

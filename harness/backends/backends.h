// The back ends of this build. Only a worker process calls these, since they load drivers.
#pragma once

#include <memory>
#include <string_view>

#include "device/device.h"

namespace gpubench {

// For one of kBackends.
BackendReport list_backend(std::string_view name);
Machine list_devices(const BackendNames& backends);
std::unique_ptr<Device> open_device(const DeviceInfo& info);

}  // namespace gpubench

#pragma once

#include <memory>

#include "device/device.h"

namespace gpubench {

// Never throws: a missing plug-in or a broken runtime is part of the report.
BackendReport list_sycl_devices();
// Its sub-groups have `info.warp_size` lanes, which may be any of `info.warp_sizes`.
std::unique_ptr<Device> open_sycl_device(const DeviceInfo& info);

}  // namespace gpubench

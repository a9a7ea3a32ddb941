// Where a device has a dtype, and yet the built-in kernels use none of its instructions.
#pragma once

#include <optional>
#include <string>

#include "core/dtype.h"
#include "model/device_info.h"

namespace gpubench {

// The warning, if that is so of this device and dtype.
std::optional<std::string> emulation_by_our_kernels(const DeviceInfo& device, Dtype dtype);

}  // namespace gpubench

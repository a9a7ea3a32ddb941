// Work that a library leaves behind when its call has returned and its stream is done.
#pragma once

#include <functional>

#include "device/device.h"

namespace gpubench::user_kernel {

// Whether the device stays busy after the stream is done. No driver says whether a device is idle,
// so this compares the wait for it with the wait for an idle one. `reset` comes before each `call`.
bool keeps_device_busy(Device& device, Stream& stream, const std::function<void()>& reset,
                       const std::function<void()>& call);

}  // namespace gpubench::user_kernel

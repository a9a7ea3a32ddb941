#pragma once

#include "device/tracer.h"
#include "model/device_info.h"

namespace gpubench::cupti {

// The process's one tracer, started on first use. Throws CaseFailure.
Tracer& tracer(const DeviceInfo& device);

}  // namespace gpubench::cupti

// Rates that no part of a device can exceed, whatever its caches hold. They are far above any
// peak, so that a true figure is never refused.
#pragma once

#include "model/device_info.h"

namespace gpubench {

struct Ceilings {
  double bytes_per_s = 0;
  double flop_per_s = 0;
};

// What is not known of the device is taken to be more than any has.
Ceilings ceilings_of(const DeviceInfo& device);

}  // namespace gpubench

// A worker's part in --soak.
#pragma once

#include "measure/device_session.h"
#include "model/soak.h"
#include "workload/workload.h"

namespace gpubench {

// Loads the device for that long, and compares every result. It ends at the first failure, which it
// returns with the readings so far. With no time, it only counts the device's errors.
Soak burn_in(DeviceSession& session, const Workload& workload, double seconds);

}  // namespace gpubench

#pragma once

#include <optional>

#include "measure/device_session.h"
#include "workload/workload.h"

namespace gpubench {

inline constexpr double kLongestEnergyRun = 6;

// What the whole card uses for one of an unbroken run of launches. Absent if it does not count its
// energy, or too few launches fit in kLongestEnergyRun seconds.
std::optional<double> measure_joules(DeviceSession& session, Trial& trial);

}  // namespace gpubench

// The timer that reads a tracer: from the first start to the last end of what was queued.
#pragma once

#include "measure/timer.h"

namespace gpubench {

// How a fault starts if CUPTI is absent or taken, as opposed to wrong.
inline constexpr std::string_view kCuptiCannotStart = "the cupti timer cannot start";

// `stamps` is the timer whose kernels store the device's clock. Throws TimerFault.
std::unique_ptr<Timer> make_trace_timer(Device& device, std::unique_ptr<Timer> stamps);

}  // namespace gpubench

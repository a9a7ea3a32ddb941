// Whether a user's function did its work where the timer was watching.
#pragma once

#include <optional>

#include "measure/device_session.h"
#include "workload/varied_trial.h"

namespace gpubench {

// After a round with a timer that watches one stream. The note has the code of stray work.
std::optional<Note> find_unwatched_work(DeviceSession& session, VariedTrial& trial,
                                        const Traits& traits, const Round& round);

}  // namespace gpubench

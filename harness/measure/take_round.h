// The timed part of a round, for a trial that has been launched. Everything throws CaseFailure.
#pragma once

#include <functional>
#include <vector>

#include "measure/measure_case.h"
#include "workload/varied_trial.h"

namespace gpubench {

Round take_round(DeviceSession& session, Trial& trial, const Traits& traits,
                 const RoundRequest& request, const Meeting& meet, std::vector<Note>& warnings);

// No remembered answer may shorten the samples. A cold one can always have new inputs. A warm one
// would lose its caches and its batch to them, so it gets them only if the kernel gains from
// repeats. This also checks what the timed launches left.
Round take_varied_round(DeviceSession& session, VariedTrial& trial, const Traits& traits,
                        RoundRequest request, const Meeting& meet, std::vector<Note>& warnings);

inline bool is_verified_in_full(const RoundRequest& request) {
  return request.verify_before || request.verify_after;
}

// Calls it, and says in any failure when that was.
void after_timing(const std::function<void()>& check);

}  // namespace gpubench

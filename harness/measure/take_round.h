// The timed part of a round, for a trial that has been launched. Everything throws CaseFailure.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "measure/audit.h"
#include "measure/measure_case.h"
#include "workload/varied_trial.h"

namespace gpubench {

Round take_round(DeviceSession& session, Trial& trial, const Traits& traits,
                 const RoundRequest& request, const Meeting& meet, std::vector<Note>& warnings);

// No remembered answer may shorten the samples, so each timed launch gets random inputs of its own.
// Where repeats remain, as of fixed inputs or of outputs, it tests whether the kernel gains from
// them. It also checks launches during warm-up, and one more sample afterwards.
Round take_varied_round(DeviceSession& session, VariedTrial& trial, const Traits& traits,
                        RoundRequest request, const Meeting& meet, LaunchChecks& checks,
                        std::vector<Note>& warnings);

// `warnings` are those of a round that has been taken, if any has.
Renewal renewal_for(const MeasureSettings& settings, std::span<const Note> warnings);

inline bool is_verified_in_full(const RoundRequest& request) {
  return request.verify_before || request.verify_after;
}

// Calls it, and says in any failure when that was.
void after_timing(const std::function<void()>& check);

}  // namespace gpubench

#pragma once

#include <functional>

#include "model/results.h"
#include "suite/expansion.h"

namespace gpubench {

// Drops the other cases, their rows of any comparison, and devices that are left without a case.
// A comparison's status and summary remain those of the whole run.
void keep_cases(Results& results, const std::function<bool(const Case&)>& wanted);

// The same for a user's filter, which also hides a comparison's missing cases, and leaves a note.
// A library's case stays if a limit on the speed-up of an admitted case is judged by it.
void keep_admitted(Results& results, const CaseFilter& filter);

}  // namespace gpubench

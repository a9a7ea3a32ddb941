#pragma once

#include <functional>

#include "results/results.h"

namespace gpubench {

// Drops the other cases, their rows of any comparison, and devices that are left without a case.
// A comparison's status and summary remain those of the whole run.
void keep_cases(Results& results, const std::function<bool(const Case&)>& wanted);

}  // namespace gpubench

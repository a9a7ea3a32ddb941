// From one case's estimate to its verdict.
#pragma once

#include <optional>

#include "analysis/estimates.h"
#include "results/comparison.h"

namespace gpubench {

// Sets the figures, the verdict and its reason. `must_resolve` is a share.
void decide(CaseComparison& item, const Evidence& evidence, const Estimate& estimate,
            std::optional<double> must_resolve);

}  // namespace gpubench

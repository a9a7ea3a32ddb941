// From one case's estimate to its verdict.
#pragma once

#include <optional>

#include "commands/compare/estimates.h"
#include "model/comparison.h"

namespace gpubench {

// The slowdown that a gate must be able to exclude in every case.
struct MustResolve {
  std::optional<double> share = 0.5;  // Absent if there is none.
  bool is_default = true;             // Then a case's larger threshold takes its place.
};

// Sets the figures, the verdict and its reason.
void decide(CaseComparison& item, const Evidence& evidence, const Estimate& estimate,
            const MustResolve& must_resolve);

}  // namespace gpubench

// Warm-up, then sampling, each until its rule is met or its time is up.
#pragma once

#include <cstddef>
#include <limits>
#include <vector>

#include "measure/sampler.h"

namespace gpubench {

// What the run as a whole can afford for one case in one round.
struct Allowance {
  double seconds = std::numeric_limits<double>::max();
  std::size_t samples = 2000;    // Unless the suite gives a count.
  bool loaded_telemetry = true;  // Sensors are read during one more burst.
};

// Throws what the sampler throws.
Round sample_round(Sampler& sampler, DeviceSession& session, const MeasureSettings& settings,
                   const Allowance& allowance, std::vector<Note>& warnings);

}  // namespace gpubench

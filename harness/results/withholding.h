// A time that may be far too short, or that of a wrong output, fails its case. That is done where
// rounds come in, from a worker or a file, so that nothing later can show or judge the time.
#pragma once

#include <optional>
#include <span>

#include "model/results.h"

namespace gpubench {

// The first warning whose consequence is a failure, or else an impossible rate in some round.
std::optional<Note> reason_to_withhold(const Case& item, const DeviceInfo& device,
                                       const Context& context, std::span<const Round> rounds,
                                       std::span<const Note> warnings);

// For results from a file, and the comparison that they hold.
void withhold_untrue_times(Results& results);

}  // namespace gpubench

// Reasons to doubt a figure, each with its cause and a remedy.
#pragma once

#include <span>
#include <vector>

#include "model/results.h"

namespace gpubench {

// From how the machine is set up, and from what its sensors showed under load.
std::vector<Note> machine_warnings(const Context& context, const DeviceInfo& device,
                                   bool reaches_host, std::span<const Round> rounds);

// From how sampling went. There must be a round.
std::vector<Note> sampling_warnings(const Case& item, std::span<const Round> rounds);

// Appends those whose code is not there yet.
void merge_warnings(std::vector<Note>& into, const std::vector<Note>& more);

}  // namespace gpubench

// What a suite leaves to the machine: `each`, sizes relative to the device, and the GPU that a case
// runs on.
#pragma once

#include <string>
#include <vector>

#include "suite/plan.h"

namespace gpubench {

inline constexpr Code kUnknownSizeCode = "unknown_size";

// True if what the suite wrote becomes several cases once the device is known.
bool expands_on_device(const Benchmark& benchmark, const Params& written);

// Gives each selected device of the plan its cases, with numbers for sizes and GPUs, and with their
// expectations. A case whose size cannot be known is skipped, and keeps its text.
void expand_for_devices(Plan& plan, const Suite& suite, std::vector<Case> cases,
                        const Machine& machine, const CaseFilter& filter);

// Throws CouldNotTell.
[[noreturn]] void refuse_empty_selection(std::size_t cases, const std::string& example_id);

}  // namespace gpubench

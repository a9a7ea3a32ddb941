// The sections of a report of results that are text. Each may be empty.
#pragma once

#include <span>

#include "commands/report/findings.h"
#include "document/document.h"

namespace gpubench {

// A table for each benchmark on each device, of results or of a plan.
doc::Section results_section(const Results& run, Medium medium);
doc::Section warnings_section(const Results& run, std::span<const Finding> findings, Medium medium);
// Where it was measured.
doc::Section context_section(const Results& run, Medium medium);

}  // namespace gpubench

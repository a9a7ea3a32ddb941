#pragma once

#include "document/document.h"
#include "model/results.h"

namespace gpubench {

// Each device's readings over time, its error counts and its verdict. Empty without --soak.
doc::Section soak_section(const Results& run, Medium medium);

}  // namespace gpubench

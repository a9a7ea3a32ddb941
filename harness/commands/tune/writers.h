#pragma once

#include <ostream>

#include "commands/tune/tuner.h"
#include "document/document.h"

namespace gpubench::tune {

// For each case, its candidates from the best.
Document lay_out(const Tuning& tuning, Medium medium);

void write_tuning_json(std::ostream& out, const Tuning& tuning);

}  // namespace gpubench::tune

#pragma once

#include <ostream>

#include "commands/tune/tuner.h"

namespace gpubench::tune {

void write_tuning_json(std::ostream& out, const Tuning& tuning);

}  // namespace gpubench::tune

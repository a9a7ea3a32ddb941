#pragma once

#include "commands/report/outputs.h"
#include "commands/tune/tuner.h"

namespace gpubench::tune {

// As a table, or as JSON.
Renderer render_tuning(const Tuning& tuning);

}  // namespace gpubench::tune

// Reads the keys under `measure:`.
#pragma once

#include <string_view>

#include "model/measure_settings.h"

namespace gpubench {

inline constexpr auto kMeasureKeys =
    names("timer", "cache", "launch", "rounds", "warmup", "samples", "launches_per_sample",
          "statistic", "precision", "max_time", "timeout");

// Throws InputError.
void set_measure_key(MeasureSettings& settings, std::string_view key, std::string_view text);

// A share such as `5%` or `0.05`, above zero and below one. Throws InputError.
double parse_share(std::string_view text, std::string_view what);

}  // namespace gpubench

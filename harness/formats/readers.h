// One reader for each format of results. Each throws InputError.
#pragma once

#include <optional>
#include <string>

#include "core/json/reader.h"
#include "model/results.h"

namespace gpubench {

// No timer gives a time outside these, and within them no statistic or rate overflows.
inline constexpr double kShortestSample = 1e-18;
inline constexpr double kLongestSample = 1e9;
inline constexpr double kMostWork = 1e30;

Results read_own_format(const JsonReader& file);  // Its long list is `cases`.
Results read_google_benchmark(const JsonValue& top);
Results read_nvbench(const JsonValue& top);
// What nvbench prints by default. Absent if the text has no such table.
std::optional<Results> read_nvbench_markdown(const std::string& bytes);

}  // namespace gpubench

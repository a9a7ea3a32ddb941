// What the readers of other tools' results share.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/results.h"

namespace gpubench {

Results imported_results(std::string_view tool);

// Both tools report means, so that is its statistic.
Case imported_case(std::string id, std::string benchmark, Params params);

// Makes each mean a round of one sample. One that is no time, such as zero, skips the case instead.
Measurement measurement_of_means(Case& item, std::span<const double> means);

// Absent unless the figures are usable: one sample has no deviation, and NaN stands for unknown.
std::optional<Scatter> scatter_of(double samples, double relative_deviation);

// The bytes of one launch, from a rate that was derived from them; 0 if that is not known.
double bytes_from_rate(double bytes_per_s, double seconds);

void set_status(Case& item, Status status, Code code, std::string message);

// Keeps the neighbours of one benchmark together in a table.
void append_case(Results& results, Case item, Measurement measurement);

}  // namespace gpubench

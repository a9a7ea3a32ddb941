#pragma once

#include <ostream>
#include <string>

#include "report/text_table.h"
#include "results/comparison.h"

namespace gpubench {

void write_comparison_table(std::ostream& out, const Painter& paint, const Comparison& comparison);

// These are empty where there is no figure: "+7.0%", and "+6.1% to +7.9%", rounded outwards.
std::string change_text(const CaseComparison& item);
std::string change_interval_text(const CaseComparison& item);
Tone tone_of(Change verdict);

}  // namespace gpubench

#pragma once

#include <ostream>
#include <string>

#include "document/text_table.h"
#include "model/comparison.h"

namespace gpubench {

void write_comparison_table(std::ostream& out, const Painter& paint, const Comparison& comparison);

// The same rows, for formats that fold away the unchanged cases.
struct ComparisonTables {
  Table notable;
  Table unchanged;
};

ComparisonTables split_comparison(const Comparison& comparison);

// Its file, date and host.
std::string describe_baseline(const BaselineRun& run);
Cell verdict_cell(const CaseComparison& item);

// These are empty where there is no figure: "+7.0%", and "+6.1% to +7.9%", rounded outwards.
std::string change_text(const CaseComparison& item);
std::string change_interval_text(const CaseComparison& item);
Tone tone_of(Change verdict);

}  // namespace gpubench

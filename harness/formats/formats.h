// Results and plans for programs to read. They are written case by case, in constant memory.
#pragma once

#include <ostream>
#include <span>

#include "model/results.h"

namespace gpubench {

class JsonWriter;

inline constexpr int kFormatVersion = 1;

void write_json(std::ostream& out, const Results& results);
// The same, within other JSON.
void add_results(JsonWriter& json, std::string_view key, const Results& results);
void write_csv(std::ostream& out, const Results& results);
// One table, with every column that any of them has.
void write_csv(std::ostream& out, std::span<const Results> runs);
// Google Benchmark's JSON, in which a round is a repetition.
void write_google_benchmark(std::ostream& out, const Results& results);

// Text that a spreadsheet leaves as text.
std::string csv_field(std::string_view text);

// The comparison alone, as `compare` gives it.
void write_comparison_json(std::ostream& out, const Comparison& comparison);
void write_comparison_csv(std::ostream& out, const Comparison& comparison);

}  // namespace gpubench

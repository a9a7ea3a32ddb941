#pragma once

#include <ostream>

#include "document/text_table.h"
#include "model/results.h"
#include "results/summary.h"

namespace gpubench {

// One benchmark on one device, or the cache levels found there, or a matrix of device pairs.
struct BenchmarkTable {
  enum class Kind : std::uint8_t { cases, levels, matrix };

  const Case* first = nullptr;
  std::string shared;  // The parameters and settings that all its cases have.
  Table table;
  Kind kind = Kind::cases;

  [[nodiscard]] bool is_matrix() const { return kind == Kind::matrix; }
};

struct ResultsTables {
  std::vector<BenchmarkTable> benchmarks;  // Matrices come last.
  std::vector<std::string> footnotes;      // "[1]" in a status points to the first.
};

enum class Marks : std::uint8_t { footnotes, none };
enum class Pairs : std::uint8_t { as_matrices, as_rows };

ResultsTables tabulate_results(const Results& results, Marks marks, Pairs pairs);

// Results or a plan: a table for each benchmark on each device, with reasons as footnotes.
void write_results_table(std::ostream& out, const Painter& paint, const Results& results);

// "cuda:0: Tesla T4 (sm_75), driver ..."
std::string describe_device(const DeviceInfo& device);
std::string describe_substitution(const Substitution& change);
// A parameter as the id spells it, so with its unit, and what was run in its place.
std::string param_text(const Case& item, std::string_view name);
// "+-0.7%", or the interval's ends if it is wide.
std::string interval_text(const Summary& summary);
// "payload", "read+write" or "payload, 1 of 2 flows"; empty if the tool that measured does not say.
std::string convention_text(const Results& results, const Work& work);
// "planned", "verified" or "imported".
const char* word_for_ok(const Results& results);
// "The run is incomplete: shard 2/8 is absent."
std::string incompleteness(const Results& results);
// "3 cases: 2 verified, 1 skipped, 0 failed."
std::string closing_line(const Results& results);

}  // namespace gpubench

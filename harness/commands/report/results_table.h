#pragma once

#include <string>
#include <vector>

#include "commands/report/status_cell.h"
#include "document/table.h"
#include "model/results.h"

namespace gpubench {

// One benchmark on one device, its variants, its kernels, the cache levels found there, or a matrix
// of device pairs.
struct BenchmarkTable {
  enum class Kind : std::uint8_t { cases, variants, kernels, levels, matrix };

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

enum class Pairs : std::uint8_t { as_matrices, as_rows };

ResultsTables tabulate_results(const Results& results, Marks marks, Pairs pairs);

}  // namespace gpubench

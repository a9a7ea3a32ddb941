// The columns of a results table that hold a case's time and its metrics.
#pragma once

#include <span>
#include <vector>

#include "document/table.h"
#include "results/figures.h"

namespace gpubench {

class FigureColumns {
 public:
  // For the cases of one benchmark.
  FigureColumns(const Results& results, std::span<const Case* const> cases);

  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  // Adds one cell for each column.
  void add_cells(std::vector<Cell>& row, const CaseFigures& figures) const;

 private:
  const Results& results_;
  std::vector<const Metric*> metrics_;
  std::vector<Column> columns_;
};

}  // namespace gpubench

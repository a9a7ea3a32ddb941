// Rows of figures under numbered columns, of which any part may be missing.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "commands/reproduce/claims/collector.h"
#include "commands/reproduce/claims/scan.h"

namespace gpubench::claims {

struct MatrixRow {
  std::string label;
  int line = 0;
  std::vector<std::optional<Figure>> cells;  // N/A is empty.
  std::string cut_word;                      // What stood after them, if it is part of a cell.
  bool has_non_finite = false;
};

// Empty unless the words are cells, perhaps with a comment after them. A last word with fewer than
// the `decimals` that the tool prints may have lost digits, and is not read.
std::optional<MatrixRow> row_from(std::string label, int line, std::span<const std::string> words,
                                  int decimals);

struct Matrix {
  std::size_t width = 0;  // Zero if the header is missing.
  std::vector<MatrixRow> rows;
  bool closed = false;       // What the tool prints after it was seen.
  std::vector<int> numbers;  // Of the columns. Without them, they count from zero.

  void number_columns(std::vector<int> header);
  [[nodiscard]] bool has_row(std::string_view label) const;
};

// Empty unless the words are different numbers of devices, perhaps with a comment after them.
std::vector<int> header_from(std::span<const std::string> words);

struct Cell {
  const MatrixRow* row = nullptr;
  std::optional<std::size_t> column;  // Its number. Unknown in a row that lost or gained cells.
  Figure figure;
};

// The figures, with notices of what is missing. `name` is for those.
std::vector<Cell> cells_of(const Matrix& matrix, std::string_view name, Collector& out);

// A figure that is listed but not rerun, as it may belong to any column.
Claim unplaced_claim(const Cell& cell);

}  // namespace gpubench::claims

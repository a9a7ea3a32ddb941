#pragma once

#include <string>
#include <vector>

#include "document/table.h"

namespace gpubench {

// A table that is filled cell by cell. Rows appear in the order in which they are first named.
class Grid {
 public:
  explicit Grid(std::string corner);

  void set(const std::string& row, const std::string& column, Cell cell);
  // Sorts the columns, since a matrix without its diagonal names its first column last.
  Table take() &&;

 private:
  std::vector<std::vector<Cell>>::iterator row_of(const std::string& row);

  Table table_;
};

}  // namespace gpubench

#include "document/grid.h"

#include <algorithm>
#include <numeric>
#include <span>

namespace gpubench {

Grid::Grid(std::string corner) { table_.columns.push_back({std::move(corner)}); }

void Grid::set(const std::string& row, const std::string& column, Cell cell) {
  if (std::ranges::count(table_.columns, column, &Column::title) == 0) {
    table_.columns.push_back({column, true});
  }
  if (row_of(row) == table_.rows.end()) table_.rows.push_back({{row}});
  for (std::vector<Cell>& cells : table_.rows) cells.resize(table_.columns.size());
  const auto place = std::ranges::find(table_.columns, column, &Column::title);
  (*row_of(row))[place - table_.columns.begin()] = std::move(cell);
}

Table Grid::take() && {
  std::vector<std::size_t> order(table_.columns.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(std::span(order).subspan(1), {}, [&](std::size_t i) {
    const std::string& title = table_.columns[i].title;
    return std::pair(title.size(), title);
  });
  Table sorted{.rows = std::vector<std::vector<Cell>>(table_.rows.size())};
  for (const std::size_t i : order) {
    sorted.columns.push_back(table_.columns[i]);
    for (std::size_t r = 0; r < sorted.rows.size(); ++r) {
      sorted.rows[r].push_back(table_.rows[r][i]);
    }
  }
  return sorted;
}

std::vector<std::vector<Cell>>::iterator Grid::row_of(const std::string& row) {
  return std::ranges::find(table_.rows, row, [](const auto& cells) { return cells[0].text; });
}

}  // namespace gpubench

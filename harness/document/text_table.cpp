#include "document/text_table.h"

#include <unistd.h>

#include <algorithm>

#include "core/enum_names.h"
#include "core/environment.h"
#include "document/markup.h"

namespace gpubench {

Painter Painter::for_descriptor(int descriptor) {
  return Painter(isatty(descriptor) != 0 && !environment("NO_COLOR") &&
                 environment("TERM") != "dumb");
}

std::string Painter::operator()(std::string_view text, Tone tone) const {
  constexpr auto kCodes = names("", "\x1b[1m", "\x1b[2m", "\x1b[32m", "\x1b[33m", "\x1b[1;31m");
  if (!colour_ || tone == Tone::plain || text.empty()) return legible(text);
  return std::string(kCodes.at(static_cast<std::size_t>(tone))) + legible(text) + "\x1b[0m";
}

std::vector<std::size_t> Table::used_columns() const {
  std::vector<std::size_t> used;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (std::ranges::any_of(rows, [&](const auto& row) { return !row[i].text.empty(); })) {
      used.push_back(i);
    }
  }
  return used;
}

void write_table(std::ostream& out, const Painter& paint, const std::vector<Column>& columns,
                 const std::vector<std::vector<Cell>>& rows) {
  const auto width_of = [](const Cell& cell) { return display_width(legible(cell.text)); };
  std::vector<Cell> titles;
  std::vector<std::size_t> widths(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    titles.push_back({columns[i].title, Tone::faint});
    for (const auto& row : rows) widths[i] = std::max(widths[i], width_of(row[i]));
    if (widths[i] > 0) widths[i] = std::max(widths[i], width_of(titles[i]));
  }
  const auto write_row = [&](const std::vector<Cell>& row) {
    std::string line;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::size_t padding = widths[i] - width_of(row[i]);
      line.append(2 + (columns[i].numeric ? padding : 0), ' ');
      line.append(paint(row[i].text, row[i].tone)).append(columns[i].numeric ? 0 : padding, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    out << line << '\n';
  };
  write_row(titles);
  for (const auto& row : rows) write_row(row);
}

}  // namespace gpubench

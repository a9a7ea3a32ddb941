// Columns of text for a terminal or a log.
#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

namespace gpubench {

enum class Tone : std::uint8_t { plain, strong, faint, good, doubtful, bad };

// Makes users' text safe to print, and colours it if asked to.
class Painter {
 public:
  explicit Painter(bool colour) : colour_(colour) {}
  // In colour on a terminal, unless NO_COLOR is set.
  static Painter for_descriptor(int descriptor);

  [[nodiscard]] std::string operator()(std::string_view text, Tone tone = Tone::plain) const;

 private:
  bool colour_;
};

struct Cell {
  std::string text;
  Tone tone = Tone::plain;
};

struct Column {
  std::string title;
  bool numeric = false;
};

struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;

  // Those in which some cell is not empty.
  [[nodiscard]] std::vector<std::size_t> used_columns() const;
};

// Leaves out columns in which every cell is empty.
void write_table(std::ostream& out, const Painter& paint, const std::vector<Column>& columns,
                 const std::vector<std::vector<Cell>>& rows);

}  // namespace gpubench

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpubench {

enum class Tone : std::uint8_t { plain, strong, faint, good, doubtful, bad };

// Text with a tone. On its own in a section, it is a paragraph.
struct Cell {
  std::string text;
  Tone tone = Tone::plain;
};

struct Column {
  std::string title;
  bool numeric = false;
  bool code = false;  // It holds ids, which Markdown keeps in one piece.
};

struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
  std::string_view noun = "row";  // For counting the rows that a comment has no room for.
  std::size_t most_on_page = 10'000;

  // Those in which some cell is not empty. The others are never shown.
  [[nodiscard]] std::vector<std::size_t> used_columns() const;
};

}  // namespace gpubench

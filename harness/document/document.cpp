#include "document/document.h"

#include <fmt/format.h>

#include "core/text.h"
#include "document/markup.h"

namespace gpubench::reproduce {
namespace {

void write_line(std::ostream& out, const Painter& paint, const Line& line) {
  constexpr std::size_t kLabelWidth = 12;
  constexpr std::size_t kTextWidth = 86;
  out << "  " << paint(fmt::format("{:{}}", line.label, kLabelWidth), line.tone);
  std::size_t column = 0;
  for (const std::string& word : split(line.text, ' ')) {
    const std::size_t width = display_width(word);
    if (column > 0 && column + 1 + width > kTextWidth) {
      out << '\n' << std::string(2 + kLabelWidth, ' ');
      column = 0;
    }
    out << (column > 0 ? " " : "") << paint(word);
    column += width + 1;
  }
  out << '\n';
}

void write_markdown_table(std::ostream& out, const Table& table) {
  const std::vector<std::size_t> used = table.used_columns();
  const auto write_row = [&](const auto& text_of) {
    for (const std::size_t i : used) out << "| " << text_of(i) << ' ';
    out << "|\n";
  };
  write_row([&](std::size_t i) { return markdown_cell(markdown_text(table.columns[i].title)); });
  write_row([&](std::size_t i) { return table.columns[i].numeric ? "---:" : "---"; });
  for (const std::vector<Cell>& row : table.rows) {
    write_row([&](std::size_t i) {
      const std::string text = markdown_cell(markdown_text(trim(row[i].text)));
      return row[i].tone == Tone::bad && !text.empty() ? "**" + text + "**" : text;
    });
  }
}

}  // namespace

void Section::add(std::string label, std::string text, Tone tone) {
  if (!text.empty()) parts.emplace_back(Line{std::move(label), std::move(text), tone});
}

void write_as_text(std::ostream& out, const Painter& paint, const Document& document) {
  for (const Section& section : document) {
    out << (&section == document.data() ? "" : "\n") << paint(section.title, Tone::strong) << '\n';
    bool after_table = false;
    for (const auto& part : section.parts) {
      const Table* table = std::get_if<Table>(&part);
      if (after_table || (table != nullptr && &part != section.parts.data())) out << '\n';
      after_table = table != nullptr;
      if (table != nullptr) {
        write_table(out, paint, table->columns, table->rows);
      } else {
        write_line(out, paint, std::get<Line>(part));
      }
    }
  }
}

void write_as_markdown(std::ostream& out, const Document& document) {
  for (const Section& section : document) {
    out << (&section == document.data() ? "## " : "\n### ") << markdown_text(section.title) << '\n';
    bool in_list = false;
    for (const auto& part : section.parts) {
      const Line* line = std::get_if<Line>(&part);
      if (line == nullptr || !in_list) out << '\n';
      in_list = line != nullptr;
      if (line == nullptr) {
        write_markdown_table(out, std::get<Table>(part));
      } else {
        out << "- **" << markdown_text(line->label) << "** " << markdown_text(line->text) << '\n';
      }
    }
  }
}

}  // namespace gpubench::reproduce

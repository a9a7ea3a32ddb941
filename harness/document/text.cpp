// A Document for a terminal or a log.
#include "core/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "document/writers.h"

namespace gpubench {
namespace {

using doc::List;

class TextWriter {
 public:
  TextWriter(std::ostream& out, const Painter& paint) : out_(out), paint_(paint) {}

  void write(const Document& document) {
    document_ = &document;
    for (const doc::Section& section : document.sections) {
      if (section.is_empty()) continue;
      last_ = Last::section;
      if (section.anchor.empty() && !section.title.empty()) (*this)(doc::Heading{section.title});
      for (const doc::Block& block : section.blocks) std::visit(*this, block);
    }
    last_ = Last::section;
    for (const std::string& note : document.banner.notes) (*this)(Cell{"Note: " + note});
    if (!document.banner.summary.empty())
      (*this)(Cell{document.banner.summary, document.banner.tone});
    for (const Document& appendix : document.appendices) write(appendix);
  }

  void operator()(const Cell& paragraph) {
    start(Last::line, last_ == Last::table);
    out_ << paint_(paragraph.text, paragraph.tone) << '\n';
  }

  void operator()(const doc::Heading& heading) {
    start(Last::heading, true);
    out_ << paint_(heading.text, Tone::strong)
         << (heading.aside.empty() ? "" : paint_(" (" + heading.aside + ")")) << '\n';
  }

  void operator()(const doc::Lines& lines) {
    start(Last::line, last_ == Last::table);
    const std::size_t width = document_->label_width;
    for (const auto& [label, text, tone] : lines) {
      if (text.empty()) continue;
      out_ << "  " << paint_(fmt::format("{:{}}", label, width), tone) << wrapped(text, 2 + width)
           << '\n';
    }
  }

  void operator()(const Table& table) {
    start(Last::table, last_ != Last::heading);
    const std::vector<Column>& columns = table.columns;
    const std::vector<std::size_t> used = table.used_columns();
    const auto width_of = [](const Cell& cell) { return display_width(legible(cell.text)); };
    std::vector<Cell> titles(columns.size());
    std::vector<std::size_t> widths(columns.size());
    for (const std::size_t i : used) {
      titles[i] = {columns[i].title, Tone::faint};
      widths[i] = width_of(titles[i]);
      for (const auto& row : table.rows) widths[i] = std::max(widths[i], width_of(row[i]));
    }
    const auto write_row = [&](const std::vector<Cell>& row) {
      std::string line;
      for (const std::size_t i : used) {
        const std::size_t padding = widths[i] - width_of(row[i]);
        line.append(2 + (columns[i].numeric ? padding : 0), ' ');
        line.append(paint_(row[i].text, row[i].tone)).append(columns[i].numeric ? 0 : padding, ' ');
      }
      line.erase(line.find_last_not_of(' ') + 1);
      out_ << line << '\n';
    };
    write_row(titles);
    std::ranges::for_each(table.rows, write_row);
  }

  void operator()(const List& list) {
    // Bullets belong to the table above them.
    const bool bullets = list.style == List::Style::bullets;
    for (const List::Item& item : list.items) {
      start(Last::line, list.style == List::Style::cards || (last_ == Last::table && !bullets));
      if (!item.title.empty()) out_ << paint_(item.title, Tone::bad) << '\n';
      for (const std::string* text : {&item.text, &item.aside, &item.command}) {
        if (!text->empty()) out_ << (bullets ? "  " : "") << paint_(*text) << '\n';
      }
      for (const doc::Line& line : item.lines) {
        out_ << paint_(fmt::format("  {:>7}  ", line.label), Tone::faint) << paint_(line.text)
             << '\n';
      }
    }
  }

  void operator()(const doc::Fold& fold) { std::visit(*this, fold.content); }
  void operator()(const doc::Figures& /*figures*/) {}

 private:
  enum class Last : std::uint8_t { section, heading, line, table };

  // A blank line parts sections, and any blocks that ask for one.
  void start(Last kind, bool gap) {
    if (std::exchange(started_, true) && (gap || last_ == Last::section)) out_ << '\n';
    last_ = kind;
  }

  [[nodiscard]] std::string wrapped(const std::string& text, std::size_t indent) const {
    if (document_->text_width == 0) return paint_(text);
    std::string lines;
    std::size_t column = 0;
    for (const std::string& word : split(text, ' ')) {
      const std::size_t width = display_width(word);
      if (column > 0 && column + 1 + width > document_->text_width) {
        lines.append("\n").append(indent, ' ');
        column = 0;
      }
      lines.append(column > 0 ? " " : "").append(paint_(word));
      column += width + 1;
    }
    return lines;
  }

  std::ostream& out_;
  Painter paint_;
  const Document* document_ = nullptr;
  Last last_ = Last::section;
  bool started_ = false;
};

}  // namespace

void write_text(std::ostream& out, const Painter& paint, const Document& document) {
  TextWriter(out, paint).write(document);
}

}  // namespace gpubench

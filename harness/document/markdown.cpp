// A Document as Markdown, cut to fit a comment if it is one.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "core/text.h"
#include "document/writers.h"

namespace gpubench {
namespace {

// In bytes. GitHub takes 65,536 characters; the rest is for what was left out, and a bot's own
// words.
constexpr std::size_t kLongestComment = 62'000;
// What each block gets before any gets more, so that a long one leaves room for those after it.
constexpr std::size_t kFirstShare = 10'000;
constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

// A block, after the headings that lead to it. Entries are dropped whole, so no table or fence is
// left open.
struct Piece {
  std::string_view noun;  // What an entry is.
  std::string opening;
  std::vector<std::string> entries;
  std::string closing = "\n";
  std::size_t shown = 0;

  // Shows as many more entries as fit, and gives the bytes that they take.
  std::size_t grow(std::size_t room) {
    std::size_t taken = 0;
    for (; shown < entries.size(); ++shown) {
      const std::size_t frame = shown == 0 ? opening.size() + closing.size() : 0;
      if (taken + frame + entries[shown].size() > room) break;
      taken += frame + entries[shown].size();
    }
    return taken;
  }
};

std::string if_any(const std::string& before, const std::string& text, const char* after = "") {
  return text.empty() ? "" : before + text + after;
}

std::string table_cell(const Cell& cell, bool code) {
  std::string text;
  for (const char c : escape_markdown(cell.text, code ? MarkdownAs::code : MarkdownAs::prose)) {
    if (c != '|') {
      text += c;
    } else {
      // Parsers disagree on whether a bar after two backslashes ends the cell.
      text += text.ends_with('\\') ? "\\x7c" : "\\|";
    }
  }
  return "| " + (cell.tone == Tone::bad ? if_any("**", text, "**") : text) + " ";
}

std::string bullet(const doc::Line& line) {
  return "- " + if_any("**", escape_markdown(line.label), "** ") + escape_markdown(line.text) +
         "\n";
}

class MarkdownWriter {
 public:
  void add(const Document& document) {
    const doc::Banner& banner = document.banner;
    std::vector<std::string> facts;
    for (const std::string& fact : banner.facts) {
      if (!fact.empty()) facts.push_back(escape_markdown(fact, MarkdownAs::code));
    }
    begin("heading").entries = {fmt::format(
        "## gpubench{}: {}\n{}{}{}", if_any(" ", std::string(document.kind)),
        escape_markdown(banner.headline), if_any("\n", escape_markdown(banner.summary), "\n"),
        if_any("\n", escape_markdown(banner.cause), "\n"),
        if_any("\n", fmt::to_string(fmt::join(facts, ", ")), "\n"))};
    Piece& notes = begin("note");
    for (const std::string& note : banner.notes) notes.entries.push_back(bullet({"", note}));

    for (const doc::Section& section : document.sections) {
      if (section.is_empty()) continue;
      pending_ += if_any("### ", escape_markdown(section.title), "\n\n");
      for (const doc::Block& block : section.blocks) std::visit(*this, block);
      // A title with no block is a statement. One that has only charts is dropped.
      const std::string title = std::exchange(pending_, "");
      if (section.blocks.empty()) begin("heading", "").entries = {title};
    }
    for (const auto& [noun, count] : document.left_out) left_out_[noun] += count;
    for (const Document& appendix : document.appendices) add(appendix);
  }

  void operator()(const Cell& paragraph) {
    const char* mark = paragraph.tone == Tone::strong || paragraph.tone == Tone::bad ? "**" : "";
    begin("paragraph").entries = {if_any(mark, escape_markdown(paragraph.text), mark) + "\n"};
  }

  void operator()(const doc::Heading& heading) {
    pending_ += (heading.minor ? "##### " : "#### ") + escape_markdown(heading.text) + "\n\n" +
                if_any("", escape_markdown(heading.aside, MarkdownAs::code), "\n\n");
  }

  void operator()(const doc::Lines& lines) {
    Piece& piece = begin("line");
    for (const doc::Line& line : lines) {
      if (!line.text.empty()) piece.entries.push_back(bullet(line));
    }
  }

  void operator()(const Table& table) {
    Piece& piece = begin(table.noun);
    const std::vector<std::size_t> used = table.used_columns();
    std::string rule;
    for (const std::size_t i : used) {
      piece.opening += table_cell({table.columns[i].title}, false);
      rule += table.columns[i].numeric ? "| ---: " : "| --- ";
    }
    piece.opening += "|\n" + rule + "|\n";
    for (const std::vector<Cell>& row : table.rows) {
      std::string line;
      for (const std::size_t i : used) line += table_cell(row[i], table.columns[i].code);
      piece.entries.push_back(line + "|\n");
    }
  }

  void operator()(const doc::List& list) {
    Piece& piece = begin(list.noun);
    for (const doc::List::Item& item : list.items) {
      std::string entry = "-" + if_any(" **", escape_markdown(item.badge), "**") +
                          if_any(" ", escape_markdown(item.title, MarkdownAs::code)) +
                          if_any(item.title.empty() ? " " : ": ", escape_markdown(item.text)) +
                          if_any(" (", escape_markdown(item.aside), ")") + "\n";
      for (const doc::Line& line : item.lines) entry += "  " + bullet(line);
      if (!item.command.empty()) entry += escape_markdown(item.command, MarkdownAs::shell_block);
      piece.entries.push_back(std::move(entry));
    }
  }

  void operator()(const doc::Fold& fold) {
    pending_ += "<details><summary>" + escape_xml(fold.summary) + "</summary>\n\n";
    std::visit(*this, fold.content);
    pieces_.back().closing += "</details>\n\n";
  }

  void operator()(const doc::Figures& /*figures*/) {}

  void write(std::ostream& out, std::size_t room) {
    // Nothing may follow a piece that has no room, since that would stand under the wrong heading.
    auto end = pieces_.begin();
    for (; end != pieces_.end(); ++end) {
      room -= end->grow(std::min(room, kFirstShare));
      if (end->shown == 0) room -= end->grow(room);
      if (end->shown == 0 && !end->entries.empty()) break;
    }
    std::for_each(pieces_.begin(), end, [&](Piece& piece) { room -= piece.grow(room); });

    for (const Piece& piece : pieces_) {
      left_out_[piece.noun] += piece.entries.size() - piece.shown;
      if (piece.shown == 0) continue;
      out << piece.opening;
      for (std::size_t i = 0; i < piece.shown; ++i) out << piece.entries[i];
      out << piece.closing;
    }
    std::vector<std::string> counts;
    for (const auto& [noun, count] : left_out_) {
      if (count > 0) counts.push_back(counted(count, noun));
    }
    if (counts.empty()) return;
    out << fmt::format("**Left out to fit a comment:** {}. JUnit and JSON have every case.\n",
                       fmt::join(counts, ", "));
  }

 private:
  Piece& begin(std::string_view noun, const char* closing = "\n") {
    return pieces_.emplace_back(Piece{noun, std::exchange(pending_, ""), {}, closing});
  }

  std::vector<Piece> pieces_;
  std::map<std::string_view, std::size_t> left_out_;
  std::string pending_;  // What goes before the next piece.
};

}  // namespace

void write_markdown(std::ostream& out, const Document& document) {
  MarkdownWriter writer;
  writer.add(document);
  writer.write(out, document.is_comment ? kLongestComment : kUnlimited);
}

}  // namespace gpubench

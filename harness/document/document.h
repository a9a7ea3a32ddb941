// What a command shows to people: one plain value, which is written as text, Markdown or HTML.
// Every string in it is text, and the writers escape it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "document/charts.h"
#include "document/table.h"

namespace gpubench {

// A layout may ask, so that it does not compute charts for a terminal or fill a comment with
// detail.
enum class Medium : std::uint8_t { text, markdown, html };

namespace doc {

// Within a section.
struct Heading {
  std::string text;
  std::string aside;  // Follows in brackets.
  bool minor = false;
};

// A sentence, after a word that says what it is.
struct Line {
  std::string label;
  std::string text;
  Tone tone = Tone::plain;  // Of the label.
};

// One with no text is left out.
using Lines = std::vector<Line>;

struct List {
  enum class Style : std::uint8_t { plain, bullets, cards };
  struct Item {
    std::string text;
    std::string aside;
    // A problem also has these.
    std::string badge;
    std::string title;
    Lines lines;
    std::string command;  // For a shell.
  };

  std::string_view noun;  // What an item is, for counting those that are not shown.
  Style style = Style::bullets;
  std::vector<Item> items;
  std::size_t most_on_page = 50;
};

// Closed until the reader opens it. A terminal shows the content alone.
struct Fold {
  std::string summary;
  std::variant<Table, List> content;
};

struct Figure {
  std::string title;
  std::string subtitle;
  std::variant<Plot, RowChart, HeatMap, Lines, List> content;
  std::string footnote;
};

inline constexpr std::size_t kMostFigures = 12;  // In one section, as a rule.

// Side by side. Only a page shows them.
struct Figures {
  std::vector<Figure> figures;
  std::size_t total = 0;                 // If these are only the first.
  std::size_t most_open = kMostFigures;  // The rest are folded.
};

using Block = std::variant<Cell, Heading, Lines, Table, List, Fold, Figures>;

// One with an anchor is a standard part of a report, such as "Results". A page links to it, a
// terminal does without its title, and it is left out if it has no block.
struct Section {
  std::string title;
  std::string anchor;
  std::string guide;  // How to read its charts.
  std::vector<Block> blocks;

  // These leave out what is empty.
  void add(Block block);
  void add(std::string label, std::string text, Tone tone = Tone::plain);

  [[nodiscard]] bool is_empty() const {
    return blocks.empty() && (title.empty() || !anchor.empty());
  }
};

// What it all comes to. Markdown and a page open with it. A terminal is read from the bottom, so
// there the notes and the summary come last, and the rest is not shown.
struct Banner {
  std::string headline;  // A few words.
  Tone tone = Tone::plain;
  std::string summary;
  std::string cause;               // Of a failure. In a terminal, standard error has it.
  std::vector<std::string> facts;  // A name for the page's title, then such as the host.
  Lines tallies;                   // Each is a count and its text. Only a page shows them.
  std::vector<std::string> notes;
};

// "Showing the first 12 of 40 charts.", or nothing if all are shown.
std::string showing(std::size_t shown, std::size_t total, std::string_view noun,
                    std::string_view which = "first");

}  // namespace doc

struct Document {
  // Names the kind of report in its title, as in "gpubench fleet". Empty for results.
  std::string_view kind;
  doc::Banner banner;
  std::vector<doc::Section> sections;
  std::vector<Document> appendices;  // Follow it, as when several runs are reported.

  // Of Lines in a terminal. Their text is wrapped if it has a width.
  std::size_t label_width = 10;
  std::size_t text_width = 0;
  // Its Markdown is cut to fit a comment on a pull request.
  bool is_comment = false;
  // What the layout itself left out of a comment, counted by noun.
  std::map<std::string_view, std::size_t> left_out;
};

}  // namespace gpubench

// What is shown to people, laid out once for both a terminal and Markdown.
#pragma once

#include <ostream>
#include <string>
#include <variant>
#include <vector>

#include "document/text_table.h"

namespace gpubench::reproduce {

// A sentence, after a word that says what it is.
struct Line {
  std::string label;
  std::string text;
  Tone tone = Tone::plain;
};

struct Section {
  std::string title;
  std::vector<std::variant<Line, Table>> parts;

  // Leaves out one with no text.
  void add(std::string label, std::string text, Tone tone = Tone::plain);
};

using Document = std::vector<Section>;

void write_as_text(std::ostream& out, const Painter& paint, const Document& document);
void write_as_markdown(std::ostream& out, const Document& document);

}  // namespace gpubench::reproduce

// Keeps users' text as text: in a terminal, in XML and HTML, and in Markdown.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/legible.h"
#include "document/table.h"

namespace gpubench {

// Makes text safe to print, and colours it if asked to.
class Painter {
 public:
  explicit Painter(bool colour) : colour_(colour) {}
  // In colour on a terminal, unless NO_COLOR is set.
  static Painter for_descriptor(int descriptor);

  [[nodiscard]] std::string operator()(std::string_view text, Tone tone = Tone::plain) const;

 private:
  bool colour_;
};

// For the content of an element or a quoted attribute, in XML or HTML.
std::string escape_xml(std::string_view text);

// Forges find mentions, references and emoji after Markdown's escapes are gone, and spare only
// code. So in prose, each word that could mean something becomes a code span.
enum class MarkdownAs : std::uint8_t { prose, code, shell_block };
std::string escape_markdown(std::string_view text, MarkdownAs as = MarkdownAs::prose);

// Legible, and cut between characters with "..." if it has more bytes than `limit`.
std::string clipped(std::string_view text, std::size_t limit);

}  // namespace gpubench

// Keeps users' text as text in XML, HTML and Markdown.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/legible.h"

namespace gpubench {

// Legible, and cut between characters with "..." if it has more bytes than `limit`.
std::string clipped(std::string_view text, std::size_t limit);

// For the content of an element or a quoted attribute, in XML or HTML.
std::string escape_xml(std::string_view text);

// Forges find mentions, references and emoji after Markdown's escapes are gone, and spare only
// code. So this puts each word that could mean something into a code span.
std::string markdown_text(std::string_view text);
std::string markdown_code(std::string_view text);
// A fenced block of one command.
std::string markdown_command(std::string_view command);
// Makes what those give fit for a table's cell.
std::string markdown_cell(std::string_view markdown);

}  // namespace gpubench

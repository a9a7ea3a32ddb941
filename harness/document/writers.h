// A Document in each medium.
#pragma once

#include <ostream>

#include "document/document.h"
#include "document/escaping.h"

namespace gpubench {

void write_text(std::ostream& out, const Painter& paint, const Document& document);
// GitHub's dialect.
void write_markdown(std::ostream& out, const Document& document);
// One page, with no script and nothing to fetch.
void write_html(std::ostream& out, const Document& document);

}  // namespace gpubench

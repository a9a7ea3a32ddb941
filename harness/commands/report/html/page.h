#pragma once

#include <ostream>
#include <span>

#include "document/html/elements.h"
#include "model/results.h"

namespace gpubench {

// One page, with no script and nothing to fetch. The last run is shown, and all give the trends.
void write_html(std::ostream& out, std::span<const Results> runs);

namespace html {

void write_page(std::ostream& out, std::string_view title, std::string_view banner_html,
                const std::vector<Section>& sections);

}  // namespace html
}  // namespace gpubench

// Pieces of the page. A parameter named `..._html` is markup; every other string is text.
#pragma once

#include <string>
#include <string_view>

#include "document/charts.h"

namespace gpubench::doc {

// These two give nothing if there is nothing inside.
std::string element(std::string_view tag, std::string_view text, std::string_view css_class = "");
std::string wrap(std::string_view tag, std::string_view inner_html,
                 std::string_view css_class = "");
// Text that may wrap after each slash, as a long id should.
std::string name_html(std::string_view text);
std::string_view class_of(Tone tone);
// "12.50%", of a share from 0 to 1.
std::string percent(double share);

std::string html_of(const Plot& plot);
std::string html_of(const RowChart& chart);
std::string html_of(const HeatMap& map);

}  // namespace gpubench::doc

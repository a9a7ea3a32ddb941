// Pieces of the page. A parameter named `..._html` is markup; every other string is text.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "document/text_table.h"

namespace gpubench::html {

inline constexpr std::size_t kMostFigures = 12;  // In one section.

// Without a body, it is left out of the page.
struct Section {
  std::string anchor;
  std::string title;
  std::string guide;  // How to read it.
  std::string body_html;
};

std::string element(std::string_view tag, std::string_view text, std::string_view css_class = "");
std::string wrap(std::string_view tag, std::string_view inner_html,
                 std::string_view css_class = "");
// Text that may wrap after each slash, as a long id should.
std::string name_html(std::string_view text);
std::string_view class_of(Tone tone);

std::string figure(std::string_view title, std::string_view subtitle, std::string_view chart_html,
                   std::string_view footnote = "");
// Side by side where there is room, with a line that says so if they are only some of `total`.
// Those beyond `most_open` are folded.
std::string figure_grid(std::span<const std::string> figures_html, std::size_t total,
                        std::size_t most_open = kMostFigures);
// "Showing the first 12 of 40 charts.", or nothing if all are shown.
std::string cap_notice(std::size_t shown, std::size_t total, std::string_view noun,
                       std::string_view which = "first");

std::string table(const Table& content, std::size_t most_rows);
std::string list(const std::vector<std::string>& items_html, std::string_view noun,
                 std::string_view css_class = "");
std::string folded(std::string_view summary, std::string_view inner_html);

}  // namespace gpubench::html

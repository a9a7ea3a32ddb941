#include "document/html/elements.h"

#include <fmt/format.h>

#include <array>

#include "document/escaping.h"

namespace gpubench::doc {

std::string wrap(std::string_view tag, std::string_view inner_html, std::string_view css_class) {
  // A cell holds its place in its row.
  if (inner_html.empty() && tag != "td" && tag != "th") return "";
  if (css_class.empty()) return fmt::format("<{0}>{1}</{0}>", tag, inner_html);
  return fmt::format(R"(<{0} class="{2}">{1}</{0}>)", tag, inner_html, css_class);
}

std::string element(std::string_view tag, std::string_view text, std::string_view css_class) {
  return wrap(tag, escape_xml(text), css_class);
}

std::string name_html(std::string_view text) {
  std::string html;
  for (const char c : escape_xml(text)) {
    html += c;
    if (c == '/') html += "<wbr>";
  }
  return html;
}

std::string_view class_of(Tone tone) {
  constexpr std::array kClasses{"", "strong", "faint", "good", "doubtful", "bad"};
  return kClasses.at(static_cast<std::size_t>(tone));
}

std::string percent(double share) { return fmt::format("{:.2f}%", 100 * share); }

}  // namespace gpubench::doc

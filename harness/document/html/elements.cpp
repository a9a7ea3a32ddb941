#include "document/html/elements.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "document/markup.h"

namespace gpubench::html {

std::string wrap(std::string_view tag, std::string_view inner_html, std::string_view css_class) {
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

std::string figure(std::string_view title, std::string_view subtitle, std::string_view chart_html,
                   std::string_view footnote) {
  return fmt::format("<figure><figcaption>{}{}</figcaption>{}{}</figure>\n",
                     wrap("b", name_html(title)), element("span", subtitle), chart_html,
                     footnote.empty() ? "" : element("p", footnote, "aside"));
}

std::string cap_notice(std::size_t shown, std::size_t total, std::string_view noun,
                       std::string_view which) {
  if (shown >= total) return "";
  return element("p", fmt::format("Showing the {} {} of {} {}.", which, shown, total, noun), "cap");
}

std::string figure_grid(std::span<const std::string> figures_html, std::size_t total,
                        std::size_t most_open) {
  const auto grid = [](std::span<const std::string> some) {
    return some.empty() ? "" : wrap("div", fmt::to_string(fmt::join(some, "")), "figures");
  };
  const std::size_t open = std::min(figures_html.size(), most_open);
  return grid(figures_html.first(open)) +
         folded(fmt::format("{} more", figures_html.size() - open),
                grid(figures_html.subspan(open))) +
         cap_notice(figures_html.size(), total, "charts");
}

std::string table(const Table& content, std::size_t most_rows) {
  const std::size_t shown = std::min(content.rows.size(), most_rows);
  if (shown == 0) return "";
  const std::vector<std::size_t> used = content.used_columns();
  std::string head;
  for (const std::size_t i : used) {
    head += element("th", content.columns[i].title, content.columns[i].numeric ? "number" : "");
  }
  std::string body;
  for (std::size_t row = 0; row < shown; ++row) {
    body += "<tr>";
    for (const std::size_t i : used) {
      const Cell& cell = content.rows[row][i];
      std::string classes(class_of(cell.tone));
      if (content.columns[i].numeric) classes += " number";
      if (constexpr std::size_t kWraps = 24; cell.text.size() > kWraps) {
        body += wrap("td", name_html(cell.text), classes + " long");
      } else {
        body += element("td", cell.text, classes);
      }
    }
    body += "</tr>\n";
  }
  return fmt::format(R"(<div class="scroll" tabindex="0"><table><thead><tr>{}</tr></thead>)"
                     "<tbody>{}</tbody></table></div>{}",
                     head, body, cap_notice(shown, content.rows.size(), "rows"));
}

std::string list(const std::vector<std::string>& items_html, std::string_view noun,
                 std::string_view css_class) {
  constexpr std::size_t kMostItems = 50;
  const std::size_t shown = std::min(items_html.size(), kMostItems);
  if (shown == 0) return "";
  std::string inner;
  for (std::size_t i = 0; i < shown; ++i) inner += wrap("li", items_html[i]) + '\n';
  return wrap("ul", inner, css_class) + cap_notice(shown, items_html.size(), noun);
}

std::string folded(std::string_view summary, std::string_view inner_html) {
  if (inner_html.empty()) return "";
  return wrap("details", element("summary", summary).append(inner_html));
}

}  // namespace gpubench::html

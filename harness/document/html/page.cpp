// A Document as one page.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "document/html/elements.h"
#include "document/html/style.h"
#include "document/writers.h"

namespace gpubench {
namespace doc {
namespace {

// The policy is a second line of defence, behind escaping.
constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
)";

std::string cap_html(std::size_t shown, std::size_t total, std::string_view noun) {
  return element("p", showing(shown, total, noun), "cap");
}

std::string folded_html(std::string_view summary, const std::string& inner_html) {
  return inner_html.empty() ? "" : wrap("details", element("summary", summary) + inner_html);
}

std::string html_of(const Cell& paragraph) {
  return element("p", paragraph.text, class_of(paragraph.tone));
}

std::string html_of(const Heading& heading) {
  return element(heading.minor ? "h4" : "h3", heading.text) + element("p", heading.aside, "aside");
}

std::string html_of(const Lines& lines) {
  std::string html;
  for (const auto& [label, text, tone] : lines) {
    if (text.empty()) continue;
    html += element("dt", label.empty() ? " " : label, class_of(tone)) + element("dd", text);
  }
  return wrap("dl", html);
}

std::string html_of(const Table& table) {
  const std::size_t shown = std::min(table.rows.size(), table.most_on_page);
  const std::vector<std::size_t> used = table.used_columns();
  std::string head;
  for (const std::size_t i : used) {
    head += element("th", table.columns[i].title, table.columns[i].numeric ? "number" : "");
  }
  std::string body;
  for (std::size_t row = 0; row < shown; ++row) {
    body += "<tr>";
    for (const std::size_t i : used) {
      const Cell& cell = table.rows[row][i];
      std::string classes(class_of(cell.tone));
      if (table.columns[i].numeric) classes += " number";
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
                     head, body, cap_html(shown, table.rows.size(), "row"));
}

std::string html_of(const List& list) {
  constexpr std::array kStyles{"plain", "bullets", "cards"};
  const std::size_t shown = std::min(list.items.size(), list.most_on_page);
  std::string html;
  for (std::size_t i = 0; i < shown; ++i) {
    const List::Item& item = list.items[i];
    html += wrap("li", element("span", item.badge, "badge") + (item.badge.empty() ? "" : " ") +
                           wrap("b", name_html(item.title)) + element("p", item.text) +
                           element("p", item.aside, "aside") + html_of(item.lines) +
                           element("pre", item.command)) +
            '\n';
  }
  return wrap("ul", html, kStyles.at(static_cast<std::size_t>(list.style))) +
         cap_html(shown, list.items.size(), list.noun);
}

std::string html_of(const Fold& fold) {
  return folded_html(
      fold.summary, std::visit([](const auto& content) { return html_of(content); }, fold.content));
}

std::string html_of(const Figures& some) {
  std::string open;
  std::string rest;
  for (std::size_t i = 0; i < some.figures.size(); ++i) {
    const Figure& figure = some.figures[i];
    (i < some.most_open ? open : rest) += fmt::format(
        "<figure>{}{}{}</figure>\n",
        wrap("figcaption", wrap("b", name_html(figure.title)) + element("span", figure.subtitle)),
        std::visit([](const auto& content) { return html_of(content); }, figure.content),
        element("p", figure.footnote, "aside"));
  }
  return wrap("div", open, "figures") +
         folded_html(fmt::format("{} more", some.figures.size() - some.most_open),
                     wrap("div", rest, "figures")) +
         cap_html(some.figures.size(), some.total, "chart");
}

std::string product_of(const Document& document) {
  return document.kind.empty() ? "gpubench" : fmt::format("gpubench {}", document.kind);
}

std::string banner_html(const Document& document) {
  const Banner& banner = document.banner;
  std::string facts = product_of(document);
  for (const std::string& fact : banner.facts) facts += fact.empty() ? "" : " \u00b7 " + fact;
  std::string tallies;
  for (const auto& [count, text, tone] : banner.tallies) {
    tallies += wrap("li", element("b", count, class_of(tone)) + " " + element("span", text));
  }
  List notes{"note"};
  for (const std::string& note : banner.notes) notes.items.push_back({note});
  return wrap("header",
              element("p", facts, "faint") + element("h1", banner.headline) +
                  element("p", banner.summary, "detail") + element("p", banner.cause, "detail") +
                  wrap("ul", tallies, "tallies") + html_of(notes),
              fmt::format("is-{}", class_of(banner.tone)));
}

// The banner, the links to the sections, and the sections.
std::array<std::string, 3> parts_of(const Document& document) {
  std::string links;
  std::string sections;
  for (const Section& section : document.sections) {
    if (section.is_empty()) continue;
    const std::string anchor = escape_xml(section.anchor);
    if (!anchor.empty()) {
      links += fmt::format(R"(<a href="#{}">{}</a> )", anchor, escape_xml(section.title));
    }
    sections += (anchor.empty() ? "<section>" : "<section id=\"" + anchor + "\">") +
                element("h2", section.title) + element("p", section.guide, "guide") + '\n';
    for (const Block& block : section.blocks) {
      sections += std::visit([](const auto& each) { return html_of(each); }, block);
    }
    sections += "</section>\n";
  }
  for (const Document& appendix : document.appendices) {
    for (const std::string& part : parts_of(appendix)) sections += part;
  }
  return {banner_html(document), wrap("nav", links), std::move(sections)};
}

}  // namespace
}  // namespace doc

void write_html(std::ostream& out, const Document& document) {
  const doc::Banner& banner = document.banner;
  std::string title = banner.headline + " - ";
  if (!banner.facts.empty() && !banner.facts.front().empty()) title += banner.facts.front() + " - ";
  const auto [header, links, sections] = doc::parts_of(document);
  out << doc::kHead << doc::element("title", title + doc::product_of(document)) << "\n<style>"
      << doc::kStyle << "</style>\n</head>\n<body>\n"
      << header << '\n'
      << links << "\n<main>\n"
      << sections << "</main>\n</body>\n</html>\n";
}

}  // namespace gpubench

#include <fmt/format.h>

#include "document/escaping.h"
#include "document/html/elements.h"

namespace gpubench::doc {
namespace {

std::string tile_html(const HeatMap::Tile& tile) {
  const auto& [figure, caption, shade, tooltip] = tile;
  if (!shade) return element("td", figure.text, class_of(figure.tone));
  return fmt::format(R"(<td class="heat" style="--share:{:.3f}" title="{}">{} {}</td>)", *shade,
                     escape_xml(tooltip), escape_xml(figure.text),
                     element("small", caption.text, class_of(caption.tone)));
}

}  // namespace

std::string html_of(const HeatMap& map) {
  std::string html;
  if (!map.columns_title.empty()) {
    html = fmt::format(R"(<tr><td></td><th colspan="{}">{}</th></tr>)", map.columns.size(),
                       escape_xml(map.columns_title));
  }
  html += "<tr>" + element("th", map.rows_title, "corner");
  for (const std::string& column : map.columns) {
    html += R"(<th scope="col">)" + escape_xml(column) + "</th>";
  }
  for (const HeatMap::Row& row : map.rows) {
    html += "</tr>\n<tr><th scope=\"row\">" + escape_xml(row.label) + "</th>";
    for (const HeatMap::Tile& tile : row.tiles) html += tile_html(tile);
  }
  return wrap("div", wrap("table", wrap("tbody", html + "</tr>"), "matrix"), "scroll");
}

}  // namespace gpubench::doc

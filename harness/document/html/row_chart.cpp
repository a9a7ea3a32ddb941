// Labels are HTML and not SVG, so that long names wrap.
#include <fmt/format.h>

#include "document/escaping.h"
#include "document/html/elements.h"

namespace gpubench::doc {
namespace {

std::string strip(const RowChart::Row& row, const Scale& scale, double reference) {
  const auto at = [&](double value) { return percent(scale.share(value)); };
  const auto upright = [&](double value, const char* css_class, int inset) {
    return fmt::format(R"(<line class="{0}" x1="{1}" x2="{1}" y1="{2}%" y2="{3}%"/>)", css_class,
                       at(value), inset, 100 - inset);
  };
  const auto span = [&](Interval range, const char* css_class, int inset) {
    return fmt::format(R"(<rect class="{}" x="{}" width="{}" y="{}%" height="{}%"/>)", css_class,
                       at(range.low), percent(scale.share(range.high) - scale.share(range.low)),
                       inset, 100 - (2 * inset));
  };
  std::string svg;
  if (row.band) svg += span(*row.band, "band", 0);
  for (const Tick& tick : scale.ticks) svg += upright(tick.value, "grid", 0);
  if (row.mark != RowChart::Mark::dot) {
    svg += span({scale.low, row.value}, row.mark == RowChart::Mark::bar ? "bar" : "bar hollow", 20);
  }
  svg += upright(reference, "reference", 0);
  if (row.interval) {
    svg += fmt::format(R"(<line class="interval" x1="{}" x2="{}" y1="50%" y2="50%"/>)",
                       at(row.interval->low), at(row.interval->high));
    for (const double end : {row.interval->low, row.interval->high}) {
      if (scale.holds(end)) svg += upright(end, "interval", 34);
    }
  }
  if (row.mark == RowChart::Mark::dot) {
    svg += fmt::format(R"(<circle class="marker" cx="{}" cy="50%" r="4.5"/>)", at(row.value));
  }
  return fmt::format(R"(<svg class="{}" aria-hidden="true">{}</svg>)", class_of(row.figure.tone),
                     svg);
}

}  // namespace

std::string html_of(const RowChart& chart) {
  const auto& [rows, scale, reference] = chart;
  std::string html;
  for (const RowChart::Row& row : rows) {
    html += element("p", row.heading, "group");
    html += wrap("div",
                 R"(<span class="label">)" + name_html(row.label) + "</span>" +
                     strip(row, scale, reference) +
                     element("span", row.figure.text, class_of(row.figure.tone)),
                 "row");
    html += '\n';
  }
  std::string axis;
  for (const Tick& tick : scale.ticks) {
    axis += fmt::format(R"(<text class="x" x="{}" y="16">{}</text>)",
                        percent(scale.share(tick.value)), escape_xml(tick.label));
  }
  return wrap("div",
              html + wrap("div", R"(<span class="label"></span>)" + wrap("svg", axis), "row"),
              "rows");
}

}  // namespace gpubench::doc

#include "document/html/plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "document/html/elements.h"
#include "document/markup.h"

namespace gpubench::html {
namespace {

std::string marker(std::size_t style) {
  constexpr std::array<const char*, kMostSeries> kShapes{
      "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
      "M-3.2-3.2h6.4v6.4h-6.4z",
      "M0-4.6L4.2 3H-4.2z",
      "M0-4.6L4.6 0L0 4.6L-4.6 0z",
      "M0 4.6L4.2-3H-4.2z",
      "M-1.5-4.5h3v3h3v3h-3v3h-3v-3h-3v-3h3z"};
  return fmt::format(R"(<path class="marker" d="{}"/>)", kShapes.at(style));
}

}  // namespace

std::string percent(double share) { return fmt::format("{:.2f}%", 100 * share); }

Interval extent_of(const std::vector<Series>& series) {
  Interval values{std::numeric_limits<double>::max(), 0};
  Interval whole = values;
  for (const Series& each : series) {
    for (const Point& point : each.points) {
      const Interval reach = point.interval.value_or(Interval{point.y, point.y});
      values = {std::min(values.low, point.y), std::max(values.high, point.y)};
      whole = {std::min(whole.low, reach.low), std::max(whole.high, reach.high)};
    }
  }
  constexpr double kFurthest = 1.25;
  return {std::max(whole.low, values.low / kFurthest),
          std::min(whole.high, values.high * kFurthest)};
}

Plot::Plot(Scale x, Scale y) : x_(std::move(x)), y_(std::move(y)) {}

std::string Plot::across(double x) const { return percent(x_.share(x)); }
std::string Plot::down(double y) const { return percent(1 - y_.share(y)); }

void Plot::add_line(const Point& from, const Point& to, std::string_view css_class) {
  marks_ += fmt::format(R"(<line class="{}" x1="{}" y1="{}" x2="{}" y2="{}"/>)", css_class,
                        across(from.x), down(from.y), across(to.x), down(to.y));
}

void Plot::add_dot(double x, double y, std::string_view css_class) {
  marks_ +=
      fmt::format(R"(<circle class="{}" cx="{}" cy="{}" r="1.7"/>)", css_class, across(x), down(y));
}

void Plot::add_box(Interval x, Interval y) {
  marks_ += fmt::format(R"(<rect class="box" x="{}" y="{}" width="{}" height="{}"/>)",
                        across(x.low), down(y.high), percent(x_.share(x.high) - x_.share(x.low)),
                        percent(y_.share(y.high) - y_.share(y.low)));
}

void Plot::add_level(double y, std::string_view label) {
  add_line({x_.low, y}, {x_.high, y}, "level");
  marks_ += fmt::format(R"(<text class="level" x="4" y="{}" dy="-5">{}</text>)", down(y),
                        escape_xml(label));
}

void Plot::add_point(const Point& point, std::size_t style) {
  const auto place = [&](double y, const std::string& inner_html) {
    marks_ += fmt::format(R"(<svg x="{}" y="{}">{}</svg>)", across(point.x), down(y), inner_html);
  };
  if (point.interval) {
    add_line({point.x, point.interval->low}, {point.x, point.interval->high}, "interval");
    for (const double end : {point.interval->low, point.interval->high}) {
      if (y_.holds(end)) place(end, R"(<path class="interval" d="M-3 0h6"/>)");
    }
  }
  place(point.y, element("title", point.tooltip) + marker(style));
}

void Plot::add_series(const std::vector<Series>& series) {
  for (std::size_t style = 0; style < series.size(); ++style) {
    const auto& [label, points] = series[style];
    marks_ += fmt::format(R"(<g class="s{}">)", style);
    for (std::size_t i = 1; i < points.size(); ++i) add_line(points[i - 1], points[i], "curve");
    for (const Point& point : points) add_point(point, style);
    marks_ += "</g>\n";
    if (label.empty()) continue;
    legend_ += fmt::format(R"(<li><svg class="s{}" width="30" height="12" aria-hidden="true">)"
                           R"(<path class="curve" d="M0 6h30"/><svg x="15" y="6">{}</svg></svg>)"
                           "{}</li>",
                           style, marker(style), element("span", label));
  }
}

std::string Plot::html(std::string_view x_title, std::string_view y_title) const {
  std::string axes;
  for (const Tick& tick : y_.ticks) {
    axes += fmt::format(R"(<line class="grid" x2="100%" y1="{0}" y2="{0}"/>)"
                        R"(<text class="y" x="-8" y="{0}" dy="4">{1}</text>)",
                        down(tick.value), escape_xml(tick.label));
  }
  for (const Tick& tick : x_.ticks) {
    axes += fmt::format(R"(<line class="grid" y2="100%" x1="{0}" x2="{0}"/>)"
                        R"(<text class="x" x="{0}" y="100%" dy="17">{1}</text>)",
                        across(tick.value), escape_xml(tick.label));
  }
  const auto titled = [](std::string_view title, const Scale& scale) {
    return escape_xml(title) + (scale.logarithmic ? " (log scale)" : "");
  };
  return fmt::format(R"(<p class="y-title">{1}</p><div class="plot">)"
                     R"(<svg role="img" aria-label="{1} against {0}">{2}{3}</svg></div>)"
                     R"(<p class="x-title">{0}</p>{4})",
                     titled(x_title, x_), titled(y_title, y_), axes, marks_,
                     legend_.empty() ? "" : wrap("ul", legend_, "legend"));
}

}  // namespace gpubench::html

// A chart with two axes. Its SVG places things in percent and has no viewBox, so that it fills any
// width while its text and markers keep their size.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/statistics.h"
#include "document/html/scale.h"

namespace gpubench::html {

// Each has a colour, a marker and a dash of its own.
inline constexpr std::size_t kMostSeries = 6;

struct Point {
  double x = 0;
  double y = 0;
  std::optional<Interval> interval;  // Of y.
  std::string tooltip;
};

struct Series {
  std::string label;
  std::vector<Point> points;  // From the left.
};

// The range of y that shows every point, and every interval that would not flatten the rest.
Interval extent_of(const std::vector<Series>& series);

class Plot {
 public:
  Plot(Scale x, Scale y);

  // At most kMostSeries of them.
  void add_series(const std::vector<Series>& series);
  void add_level(double y, std::string_view label);
  void add_box(Interval x, Interval y);
  void add_line(const Point& from, const Point& to, std::string_view css_class);
  void add_dot(double x, double y, std::string_view css_class);

  [[nodiscard]] std::string html(std::string_view x_title, std::string_view y_title) const;

 private:
  [[nodiscard]] std::string across(double x) const;
  [[nodiscard]] std::string down(double y) const;
  void add_point(const Point& point, std::size_t style);

  Scale x_;
  Scale y_;
  std::string marks_;
  std::string legend_;
};

// "12.50%", of a share from 0 to 1.
std::string percent(double share);

}  // namespace gpubench::html

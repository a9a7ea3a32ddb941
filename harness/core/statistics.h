// Statistics of samples, of which there must be at least one.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace gpubench {

struct Interval {
  double low = 0;
  double high = 0;
};

std::vector<double> sorted(std::span<const double> values);
// Interpolates linearly, as NumPy does by default.
double quantile_of_sorted(std::span<const double> values, double share);
double median(std::span<const double> values);
double mean(std::span<const double> values);
// The median absolute deviation, scaled to match a normal standard deviation, over the median.
double relative_spread(std::span<const double> values);
// The sample standard deviation; needs two values.
double standard_deviation(std::span<const double> values);

// A 95% interval for the median that assumes no distribution. Needs six values.
std::optional<Interval> median_interval(std::span<const double> values);
// Student's 95% interval for the geometric mean of positive values. Needs two.
std::optional<Interval> geometric_mean_interval(std::span<const double> values);

}  // namespace gpubench

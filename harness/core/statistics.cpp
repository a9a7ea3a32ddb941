#include "core/statistics.h"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace gpubench {
namespace {

constexpr double kTail = 0.025;

}  // namespace

std::vector<double> sorted(std::span<const double> values) {
  std::vector<double> copy(values.begin(), values.end());
  std::ranges::sort(copy);
  return copy;
}

double quantile_of_sorted(std::span<const double> values, double share) {
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const std::size_t above = std::min(below + 1, values.size() - 1);
  return std::lerp(values[below], values[above], position - static_cast<double>(below));
}

double median(std::span<const double> values) { return quantile_of_sorted(sorted(values), 0.5); }

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double relative_spread(std::span<const double> values) {
  constexpr double kNormalScale = 1.4826;
  const double centre = median(values);
  std::vector<double> deviations(values.size());
  std::ranges::transform(values, deviations.begin(),
                         [&](double x) { return std::abs(x - centre); });
  return kNormalScale * median(deviations) / centre;
}

double standard_deviation(std::span<const double> values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

std::optional<Interval> median_interval(std::span<const double> values) {
  // The number of values below the true median is binomial.
  const auto count = static_cast<double>(values.size());
  const boost::math::binomial below(count, 0.5);
  if (cdf(below, 0) > kTail) return std::nullopt;
  const auto rank = static_cast<std::size_t>(quantile(below, kTail));  // Rounds outwards.
  const std::vector<double> order = sorted(values);
  return Interval{.low = order[rank], .high = order[order.size() - 1 - rank]};
}

std::optional<Interval> geometric_mean_interval(std::span<const double> values) {
  if (values.size() < 2) return std::nullopt;
  std::vector<double> logs(values.size());
  std::ranges::transform(values, logs.begin(), [](double x) { return std::log(x); });
  const auto count = static_cast<double>(logs.size());
  const double reach = quantile(boost::math::students_t(count - 1), 1 - kTail) *
                       standard_deviation(logs) / std::sqrt(count);
  return Interval{.low = std::exp(mean(logs) - reach), .high = std::exp(mean(logs) + reach)};
}

}  // namespace gpubench

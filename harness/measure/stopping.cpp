#include "measure/stopping.h"

#include <algorithm>
#include <cmath>

#include "core/statistics.h"

namespace gpubench {
namespace {

// Rounding aside, readings a step apart differ by exactly one step.
constexpr double kOneStep = 1.01;

double standard_error_of_median(std::span<const double> samples) {
  constexpr double kMedianPenalty = 1.2533;  // The square root of pi/2, for normal noise.
  return kMedianPenalty * relative_spread(samples) * median(samples) /
         std::sqrt(static_cast<double>(samples.size()));
}

bool halves_differ(std::span<const double> samples, double share, double errors,
                   double resolution) {
  const std::span<const double> early = samples.first(samples.size() / 2);
  const std::span<const double> late = samples.subspan(early.size());
  const double noise = std::hypot(standard_error_of_median(early), standard_error_of_median(late));
  return std::abs(median(early) - median(late)) >
         std::max({share * median(late), errors * noise, kOneStep * resolution});
}

// Ten samples fall into order by chance less than once in a million times.
bool is_one_trend(std::span<const double> samples, double resolution) {
  constexpr double kFewestSteps = 4;
  return std::abs(samples.back() - samples.front()) > kFewestSteps * resolution &&
         (std::ranges::adjacent_find(samples, std::less_equal()) == samples.end() ||
          std::ranges::adjacent_find(samples, std::greater_equal()) == samples.end());
}

}  // namespace

bool has_settled(std::span<const double> samples, double elapsed, double precision,
                 double resolution) {
  const double share = precision * std::min(elapsed / 3, 0.25);
  return samples.size() >= kFewestForSteadiness &&
         !halves_differ(samples.subspan(samples.size() / 3), share, 1.5, resolution);
}

bool is_still_moving(std::span<const double> samples, double precision, double resolution) {
  return samples.size() >= kFewestForSteadiness &&
         halves_differ(samples.subspan(samples.size() / 3), precision / 4, 3, resolution);
}

bool has_drifted(std::span<const double> samples, double precision, double resolution) {
  return samples.size() >= kFewestForPrecision &&
         (halves_differ(samples, 2 * precision, 4, resolution) ||
          is_one_trend(samples, resolution));
}

bool is_precise(std::span<const double> samples, double precision, double resolution) {
  if (samples.size() < kFewestForPrecision) return false;
  const std::optional<Interval> interval = median_interval(samples);
  const double centre = median(samples);
  return interval && std::max(centre - interval->low, interval->high - centre) <=
                         std::max(precision * centre, kOneStep * resolution);
}

}  // namespace gpubench

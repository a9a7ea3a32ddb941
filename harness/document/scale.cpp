#include "document/scale.h"

#include <algorithm>
#include <cmath>

#include "core/units.h"

namespace gpubench::doc {
namespace {

constexpr int kMostSteps = 4;
// Far beyond any measurement, and far from overflow.
constexpr double kLargest = 1e30;

double bounded(double value, double least) {
  return std::isnan(value) ? least : std::clamp(value, least, kLargest);
}

// "20.0 GB/s" as "20 GB/s".
std::string without_trailing_zeros(std::string label) {
  const std::size_t point = label.find('.');
  if (point == std::string::npos) return label;
  const std::size_t end = std::min(label.find_first_not_of("0123456789", point + 1), label.size());
  const std::size_t last = label.find_last_not_of('0', end - 1);
  const std::size_t cut = last == point ? point : last + 1;
  return label.erase(cut, end - cut);
}

double round_step(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1.0, 2.0, 5.0}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

}  // namespace

double Scale::share(double value) const {
  if (std::isnan(value) || value <= low) return 0;
  if (value >= high) return 1;
  return logarithmic ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
}

Scale linear_scale(double low, double high, const Labeller& label) {
  low = bounded(low, -kLargest);
  high = bounded(high, low);
  const double step =
      round_step(std::max({(high - low) / kMostSteps, std::max(-low, high) / 100, 1 / kLargest}));
  const int first = static_cast<int>(std::floor(low / step));
  const int last = std::max(static_cast<int>(std::ceil(high / step)), first + 1);
  Scale scale{.low = first * step, .high = last * step};
  for (int i = first; i <= last; ++i) {
    scale.ticks.push_back({i * step, i == 0 ? "0" : without_trailing_zeros(label(i * step))});
  }
  return scale;
}

Scale logarithmic_scale(double low, double high, double base, const Labeller& label) {
  low = bounded(low, 1 / kLargest);
  high = bounded(high, low);
  // The slack keeps an exact power from being rounded to the next.
  const int first = static_cast<int>(std::floor((std::log(low) / std::log(base)) + 1e-9));
  const int last =
      std::max(static_cast<int>(std::ceil((std::log(high) / std::log(base)) - 1e-9)), first + 1);
  Scale scale{.low = std::pow(base, first), .high = std::pow(base, last), .logarithmic = true};
  const int stride = (last - first + kMostSteps - 1) / kMostSteps;
  for (int i = first; i <= last; i += stride) {
    scale.ticks.push_back({std::pow(base, i), without_trailing_zeros(label(std::pow(base, i)))});
  }
  return scale;
}

Scale time_scale(double low, double high) {
  return low > 0 && high > 20 * low ? logarithmic_scale(low, high, 10, format_seconds)
                                    : linear_scale(low, high, format_seconds);
}

Scale slot_scale(const std::vector<std::string>& labels, std::size_t most_ticks) {
  Scale scale{.low = -0.5, .high = static_cast<double>(labels.size()) - 0.5};
  const std::size_t stride = (labels.size() + most_ticks - 1) / most_ticks;
  // Counted from the end, so that the newest has a label.
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if ((labels.size() - 1 - i) % stride == 0) {
      scale.ticks.push_back({static_cast<double>(i), labels[i]});
    }
  }
  return scale;
}

}  // namespace gpubench::doc

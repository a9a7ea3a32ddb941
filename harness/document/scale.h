// Where a value lies along an axis.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace gpubench::doc {

struct Tick {
  double value = 0;
  std::string label;
};

struct Scale {
  double low = 0;
  double high = 1;
  bool logarithmic = false;
  std::vector<Tick> ticks;

  // From 0 at `low` to 1 at `high`. What lies beyond is put at the nearer end.
  [[nodiscard]] double share(double value) const;
  [[nodiscard]] bool holds(double value) const { return value >= low && value <= high; }
};

using Labeller = std::function<std::string(double)>;

// Each covers the range, and has few enough ticks for a phone, at values that three digits show.
Scale linear_scale(double low, double high, const Labeller& label);
// The ticks are at powers of `base`.
Scale logarithmic_scale(double low, double high, double base, const Labeller& label);
// Logarithmic if the times span more than a factor of 20.
Scale time_scale(double low, double high);
// Places 0 to count - 1, each in the middle of its slot.
Scale slot_scale(const std::vector<std::string>& labels, std::size_t most_ticks);

}  // namespace gpubench::doc

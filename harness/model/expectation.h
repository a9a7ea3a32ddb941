// The key `expect:`, which holds a figure to an absolute limit.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpubench {

struct Metric;

struct Expectation {
  std::string metric;  // Its key in `expect`.
  std::string text;    // As written: ">= 48 GB/s".
  std::string device;  // A pattern for the device's name.
  // In the metric's unit, without a prefix. Both ends are allowed.
  std::optional<double> low;
  std::optional<double> high;
  // False if the benchmark has no entry for the case's device, so that it cannot be judged.
  bool applies = true;
};

// Reads ">= 48 GB/s", "< 2 ms" or "12 GB/s +- 10%". Throws InputError.
Expectation parse_expectation(const Metric& metric, std::string_view text);

}  // namespace gpubench

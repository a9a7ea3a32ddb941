// The key `expect:`, which holds a figure to an absolute limit.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/enum_names.h"

namespace gpubench {

enum class Metric : std::uint8_t { bandwidth, time, flops };

template <>
inline constexpr auto kEnumNames<Metric> = names("bandwidth", "time", "flops");

struct Expectation {
  Metric metric = Metric::time;
  std::string text;    // As written: ">= 48 GB/s".
  std::string device;  // A pattern for the device's name.
  // In bytes per second, seconds or FLOP per second. Both ends are allowed.
  std::optional<double> low;
  std::optional<double> high;
  // False if the benchmark has no entry for the case's device, so that it cannot be judged.
  bool applies = true;
};

// Reads ">= 48 GB/s", "< 2 ms" or "12 GB/s +- 10%". Throws InputError.
Expectation parse_expectation(Metric metric, std::string_view text);

// With its unit: "48.0 GB/s".
std::string format_metric(Metric metric, double value);

}  // namespace gpubench

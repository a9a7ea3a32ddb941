// A figure that is derived from a case's time. The table, every file format, `expect` and
// `reproduce` all work from these descriptions. A workload lists its own in its schema.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/params.h"
#include "model/work.h"

namespace gpubench {

// It decides how a value is printed, and how a limit on it is written.
enum class MetricUnit : std::uint8_t {
  number,
  seconds,
  cycles,
  bytes,
  per_s,
  bytes_per_s,
  flop_per_s,
  share,   // 1 is 100%.
  factor,  // "1.5x".
  hertz,
  joules,
  flop_per_joule,
};

template <>
inline constexpr auto kEnumNames<MetricUnit> =
    names("number", "seconds", "cycles", "bytes", "per_s", "bytes_per_s", "flop_per_s", "share",
          "factor", "hertz", "joules", "flop_per_joule");

// What a formula may use. All of it is about one launch.
struct MetricInputs {
  double seconds = 0;
  const Work& work;
  const Counters* counters = nullptr;
  std::optional<double> cycles;           // Only if the device's clock was measured.
  std::optional<double> peak_flop_per_s;  // Only if no peak of the memory applies.
  std::optional<double> library_seconds;  // A vendor's library took this long at the same work.
  std::optional<double> host_seconds;
  std::optional<double> first_call_seconds;
  std::optional<double> clock_hz;  // By the sensor, during the samples.
  std::optional<double> joules;

  // As the trial's check reported it.
  [[nodiscard]] std::optional<double> counter(const char* name) const;
  // The amount, if it is above zero, divided by the time.
  [[nodiscard]] std::optional<double> per_second(std::optional<double> amount) const;
};

struct Metric {
  std::string_view key;      // Its name in JSON, CSV and `expect`.
  std::string_view heading;  // Its name in a table.
  MetricUnit unit = MetricUnit::number;
  // Gives nothing where the figure is not known.
  std::optional<double> (*formula)(const MetricInputs&) = nullptr;
  // Optional. If it returns false, the plan refuses an `expect` on this metric for that case.
  bool (*can_be_expected)(const Work&, const Params&) = nullptr;
  // Optional. With a caption, the HTML report draws the metric over each swept parameter.
  std::string_view chart_caption;
  std::string_view key_in_expect = key;

  bool operator==(const Metric& other) const { return key == other.key; }
};

namespace metrics {

extern const Metric kLaunchTime;
// The time that a table shows: that of one load if the work counts loads, or else of one launch.
extern const Metric kTime;

// Every workload has these.
extern const Metric kBandwidth;
extern const Metric kCompute;
extern const Metric kShareOfPeak;  // Of the memory's peak, or else of the arithmetic's.
// These too, though they are seldom measured.
extern const Metric kHostTime;
extern const Metric kFirstCall;

// A workload has these if it lists them.
extern const Metric kSecondsPerLoad;
extern const Metric kCyclesPerLoad;
extern const Metric kSpeedup;

}  // namespace metrics

// "48.0 GB/s".
std::string format_metric(const Metric& metric, double value);
// The inverse. Throws InputError.
double parse_metric(const Metric& metric, std::string_view text);

}  // namespace gpubench

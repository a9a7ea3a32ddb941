#include "model/metric.h"

#include <fmt/format.h>

#include <cmath>

#include "core/units.h"

namespace gpubench {
namespace {

std::optional<double> per_load(std::optional<double> amount, const Work& work) {
  return amount && work.loads > 0 ? std::optional(*amount / work.loads) : std::nullopt;
}

std::optional<double> share_of_peak(const MetricInputs& in) {
  const Work& work = in.work;
  if (work.peak_bytes_per_s) {
    return (work.read_bytes + work.written_bytes) / in.seconds / *work.peak_bytes_per_s;
  }
  if (!in.peak_flop_per_s) return std::nullopt;
  return work.flop_count / in.seconds / *in.peak_flop_per_s;
}

std::string_view without_unit(std::string_view text, std::string_view unit) {
  if (text.ends_with(unit)) text.remove_suffix(unit.size());
  return text;
}

// Taken as a fraction, "<= 90" would always be met.
double parse_share(std::string_view text) {
  const double share = parse_real(text);
  if (share <= 1 || text.ends_with('%')) return share;
  throw InputError(fmt::format("a share above 1 needs its unit: write {}%", printable(text)));
}

// Taken as 0.2, a speed-up of ">= 20%" would be met by a kernel that is five times slower.
double parse_plain_number(std::string_view text) {
  if (!text.ends_with('%')) return parse_real(text);
  throw InputError("expected a number and not a percentage, found " + in_quotes(text));
}

double parse_in_units(std::string_view text,
                      std::initializer_list<std::pair<std::string_view, double>> units) {
  for (const auto& [unit, size] : units) {
    if (text.ends_with(unit)) return size * parse_plain_number(trim(without_unit(text, unit)));
  }
  throw InputError(fmt::format("expected a number of {} or {}, found {}", units.begin()->first,
                               std::prev(units.end())->first, in_quotes(text)));
}

}  // namespace

namespace metrics {

constexpr Metric kLaunchTime{
    .key = "seconds",
    .heading = "one launch",
    .unit = MetricUnit::seconds,
    .formula = [](const MetricInputs& in) { return std::optional(in.seconds); }};

constexpr Metric kTime{.key = "time",
                       .heading = "time",
                       .unit = MetricUnit::seconds,
                       .formula = [](const MetricInputs& in) {
                         return std::optional(per_load(in.seconds, in.work).value_or(in.seconds));
                       }};

constexpr Metric kBandwidth{
    .key = "bytes_per_s",
    .heading = "bandwidth",
    .unit = MetricUnit::bytes_per_s,
    .formula = [](const MetricInputs& in) { return in.per_second(in.work.counted_bytes()); },
    .can_be_expected = [](const Work& work, const Params&) { return work.counted_bytes() > 0; },
    .key_in_expect = "bandwidth"};

constexpr Metric kCompute{
    .key = "flop_per_s",
    .heading = "compute",
    .unit = MetricUnit::flop_per_s,
    .formula = [](const MetricInputs& in) { return in.per_second(in.work.flop_count); },
    .can_be_expected = [](const Work& work, const Params&) { return work.flop_count > 0; },
    .key_in_expect = "flops"};

constexpr Metric kShareOfPeak{.key = "share_of_peak",
                              .heading = "of peak",
                              .unit = MetricUnit::share,
                              .formula = share_of_peak,
                              .can_be_expected = [](const Work& work, const Params&) {
                                return work.counted_bytes() + work.flop_count > 0;
                              }};

constexpr Metric kHostTime{.key = "host_seconds",
                           .heading = "on host",
                           .unit = MetricUnit::seconds,
                           .formula = [](const MetricInputs& in) { return in.host_seconds; },
                           .key_in_expect = "host_time"};

constexpr Metric kFirstCall{.key = "first_call_seconds",
                            .heading = "first call",
                            .unit = MetricUnit::seconds,
                            .formula = [](const MetricInputs& in) { return in.first_call_seconds; },
                            .key_in_expect = "first_call"};

constexpr Metric kSecondsPerLoad{
    .key = "seconds_per_load",
    .heading = "one load",
    .unit = MetricUnit::seconds,
    .formula = [](const MetricInputs& in) { return per_load(in.seconds, in.work); }};

constexpr Metric kCyclesPerLoad{
    .key = "cycles_per_load",
    .heading = "cycles",
    .unit = MetricUnit::cycles,
    .formula = [](const MetricInputs& in) { return per_load(in.cycles, in.work); }};

constexpr Metric kSpeedup{
    .key = "speedup",
    .heading = "speed-up",
    .unit = MetricUnit::factor,
    .formula = [](const MetricInputs& in) { return in.per_second(in.library_seconds); },
    .can_be_expected = [](const Work& work, const Params&) { return !work.by_vendor_library; }};

}  // namespace metrics

std::optional<double> MetricInputs::counter(const char* name) const {
  if (counters == nullptr) return std::nullopt;
  const auto found = counters->find(name);
  return found == counters->end() ? std::nullopt : std::optional(found->second);
}

std::optional<double> MetricInputs::per_second(std::optional<double> amount) const {
  return amount && *amount > 0 ? std::optional(*amount / seconds) : std::nullopt;
}

std::string format_metric(const Metric& metric, double value) {
  switch (metric.unit) {
    case MetricUnit::seconds:
      return format_seconds(value);
    case MetricUnit::cycles:
      return fmt::format("{:.{}f}", value, value < 100 ? 1 : 0);
    case MetricUnit::bytes:
      return format_bytes(std::round(value));
    case MetricUnit::per_s:
      return format_rate(value, "/s");
    case MetricUnit::bytes_per_s:
      return format_rate(value, "B/s");
    case MetricUnit::flop_per_s:
      return format_rate(value, "FLOP/s");
    case MetricUnit::share:
      return fmt::format("{:.{}f}%", 100 * value, value > 0 && value < 0.001 ? 3 : 1);
    case MetricUnit::factor:
      return fmt::format("{:.2f}x", value);
    case MetricUnit::hertz:
      return fmt::format("{:.0f} MHz", value / 1e6);
    case MetricUnit::joules:
      return value < 1 ? fmt::format("{:.3g} mJ", value * 1e3) : fmt::format("{:.3g} J", value);
    case MetricUnit::flop_per_joule:
      return format_rate(value, "FLOP/J");
    case MetricUnit::number:
      break;
  }
  return fmt::format("{:.4g}", value);
}

double parse_metric(const Metric& metric, std::string_view text) {
  text = trim(text);
  switch (metric.unit) {
    case MetricUnit::seconds:
      return parse_seconds(text);
    case MetricUnit::cycles:
      return parse_plain_number(without_unit(text, "cycles"));
    case MetricUnit::bytes:
      return static_cast<double>(parse_bytes(text));
    case MetricUnit::per_s:
      return static_cast<double>(parse_count(without_unit(text, "/s")));
    case MetricUnit::bytes_per_s:
      return parse_bandwidth(text);
    case MetricUnit::flop_per_s:
      return parse_flops(text);
    case MetricUnit::share:
      return parse_share(text);
    case MetricUnit::factor:
      return parse_plain_number(without_unit(without_unit(text, "x"), "\u00d7"));
    case MetricUnit::hertz:
      return parse_in_units(text, {{"GHz", 1e9}, {"MHz", 1e6}});
    case MetricUnit::joules:
      return parse_in_units(text, {{"mJ", 1e-3}, {"J", 1}});
    case MetricUnit::flop_per_joule:
      return parse_in_units(text, {{"TFLOP/J", 1e12}, {"GFLOP/J", 1e9}});
    case MetricUnit::number:
      break;
  }
  return parse_plain_number(text);
}

}  // namespace gpubench

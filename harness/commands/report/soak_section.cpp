#include "commands/report/soak_section.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/text.h"
#include "core/units.h"

namespace gpubench {
namespace {

struct Gauge {
  const char* name;
  std::optional<double> (*read)(const SoakReading&);
  std::string (*text)(double);
};

constexpr auto kGauges = std::to_array<Gauge>({
    {"compute", [](const SoakReading& each) { return std::optional(each.flop_per_s); },
     [](double rate) { return format_rate(rate, "FLOP/s"); }},
    {"clock", [](const SoakReading& each) { return each.clock_hz; },
     [](double hertz) { return fmt::format("{:.0f} MHz", hertz / 1e6); }},
    {"power", [](const SoakReading& each) { return each.power_w; },
     [](double watts) { return fmt::format("{:.0f} W", watts); }},
    {"temperature", [](const SoakReading& each) { return each.temperature_c; },
     [](double degrees) { return fmt::format("{:.0f} C", degrees); }},
});

// The first, the last, the slowest, and a few evenly between.
Table tabulate_readings(const std::vector<SoakReading>& readings) {
  constexpr std::size_t kSpans = 5;
  Table table{.columns = {{"after", true}}};
  for (const Gauge& gauge : kGauges) table.columns.push_back({gauge.name, true});
  table.columns.push_back({"note"});
  const std::size_t slowest =
      std::ranges::min_element(readings, {}, &SoakReading::flop_per_s) - readings.begin();
  std::set<std::size_t> shown{slowest};
  for (std::size_t i = 0; i <= kSpans; ++i) shown.insert((readings.size() - 1) * i / kSpans);
  for (const std::size_t index : shown) {
    std::vector<Cell>& row =
        table.rows.emplace_back(1, Cell{format_seconds(readings[index].seconds)});
    for (const Gauge& gauge : kGauges) {
      const std::optional<double> value = gauge.read(readings[index]);
      row.push_back({value ? gauge.text(*value) : ""});
    }
    row.push_back({index == slowest ? "slowest" : "", Tone::faint});
  }
  return table;
}

std::string describe_errors(const Soak& soak) {
  if (soak.errors_after.empty()) return "unknown: no counter can be read";
  const Counters risen = new_errors(soak);
  std::vector<std::string> parts;
  std::vector<std::string> zero;
  for (const auto& [name, count] : soak.errors_after) {
    if (const auto rise = risen.find(name); rise != risen.end()) {
      parts.push_back(fmt::format("{} rose by {:.0f}, to {:.0f}", name, rise->second, count));
    } else if (!soak.errors_before.contains(name) || count < soak.errors_before.at(name)) {
      parts.push_back(fmt::format("{} is {:.0f}, after a reset or a failed reading", name, count));
    } else if (count > 0) {
      parts.push_back(fmt::format("{} stayed at {:.0f}", name, count));
    } else {
      zero.push_back(name);
    }
  }
  if (!zero.empty()) parts.push_back("none of " + joined(zero, ", "));
  return joined(parts, "; ");
}

void add_gauge_figure(doc::Figures& figures, std::span<const Soak> soaks, const Gauge& gauge) {
  doc::Plot plot{.x_title = "time under load", .y_title = gauge.name};
  double longest = 0;
  double highest = 0;
  for (const Soak& soak : soaks) {
    doc::Series series{soak.device};
    for (const SoakReading& reading : soak.readings) {
      const std::optional<double> value = gauge.read(reading);
      if (!value) continue;
      series.points.push_back(
          {.x = reading.seconds,
           .y = *value,
           .tooltip = gauge.text(*value) + " after " + format_seconds(reading.seconds)});
      longest = std::max(longest, reading.seconds);
      highest = std::max(highest, *value);
    }
    if (!series.points.empty()) plot.series.push_back(std::move(series));
  }
  if (longest <= 0 || highest <= 0) return;
  plot.x =
      doc::linear_scale(0, longest, [](double seconds) { return fmt::format("{:g} s", seconds); });
  plot.y = doc::linear_scale(0, highest, gauge.text);
  figures.figures.push_back({gauge.name, "", std::move(plot)});
}

}  // namespace

doc::Section soak_section(const Results& run, Medium medium) {
  doc::Section section{"Soak", "soak"};
  for (const Soak& soak : run.soaks) {
    section.add(doc::Heading{"soak of " + soak.device, soak.load, true});
    if (!soak.readings.empty()) section.add(tabulate_readings(soak.readings));
    section.add("errors", describe_errors(soak));
    if (soak.failure) {
      section.add(is_defect(soak.failure->code) ? "failed" : "cut off", soak.failure->message,
                  Tone::bad);
    } else {
      section.add("passed", counted(soak.compared_results, "result") + " equal to the verified one",
                  Tone::good);
    }
  }
  if (medium != Medium::html) return section;
  doc::Figures figures;
  for (std::span<const Soak> rest = run.soaks; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), doc::kMostSeries);
    for (const Gauge& gauge : kGauges) add_gauge_figure(figures, rest.first(count), gauge);
    rest = rest.subspan(count);
  }
  section.add(std::move(figures));
  return section;
}

}  // namespace gpubench

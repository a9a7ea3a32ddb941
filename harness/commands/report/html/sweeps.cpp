// Curves over a parameter that a benchmark sweeps.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "commands/report/groups.h"
#include "commands/report/html/sections.h"
#include "commands/report/levels_table.h"
#include "core/units.h"
#include "document/html/plot.h"
#include "results/lookups.h"

namespace gpubench::html {
namespace {

constexpr std::size_t kMostPoints = 80;  // Of one curve.

enum class Kind : std::uint8_t { bandwidth, latency, time, hit_rate };

struct Sweep {
  Kind kind = Kind::time;
  std::string axis;
  std::vector<Group> curves;
};

// Sizes go on a logarithmic axis, which has no zero.
std::optional<double> place_of(const Case& item, const std::string& axis) {
  const std::optional<double> number = number_of(item, axis);
  return axis == "bytes" && number <= 0.0 ? std::nullopt : number;
}

// The size of the data or of a cache if it varies; or else the number with the most values, if it
// has three.
std::string axis_of(const Group& cases) {
  std::map<std::string, std::set<double>> values;
  for (const Finding* each : cases) {
    for (const auto& [name, value] : each->item->requested) {
      const std::optional<double> place = place_of(*each->item, name);
      if (place && name != "src" && name != "dst") values[name].insert(*place);
    }
  }
  for (const char* size : {"bytes", "load_factor", "sets"}) {
    if (values[size].size() > 1) return size;
  }
  const auto most =
      std::ranges::max_element(values, {}, [](const auto& entry) { return entry.second.size(); });
  return most->second.size() >= 3 ? most->first : "";
}

const Summary& summary_of(const Finding& finding) {
  return finding.summary.value();  // NOLINT(bugprone-unchecked-optional-access): it was measured.
}

// In the case's own way of counting bytes, so that it can share an axis with its bandwidth.
std::optional<double> peak_of(const Work& work) {
  const double moved = work.read_bytes + work.written_bytes;
  if (!work.peak_bytes_per_s || moved <= 0) return std::nullopt;
  return *work.peak_bytes_per_s * work.counted_bytes() / moved;
}

Kind kind_of(const Finding& finding, const std::string& axis) {
  if (axis != "bytes") return Kind::time;
  return summary_of(finding).bytes_per_s ? Kind::bandwidth : Kind::latency;
}

std::optional<double> hit_rate_of(const Finding& finding) {
  return lookup_figures(*finding.measurement, summary_of(finding)).hit_rate;
}

std::string percent_text(double share) { return fmt::format("{:.3g}%", 100 * share); }

std::string y_title(const Results& run, const Finding& finding, Kind kind) {
  if (kind == Kind::hit_rate) return "hit rate";
  if (kind == Kind::bandwidth) return bandwidth_title(run, *finding.item);
  return time_title(*finding.item);
}

std::string bandwidth_text(double bytes_per_s) { return format_rate(bytes_per_s, "B/s"); }

// Cases share a chart only if its axis and its peak are true of them all.
std::string chart_key(const Results& run, const Finding& finding, const std::string& axis) {
  const Kind kind = kind_of(finding, axis);
  const double peak = kind == Kind::bandwidth ? peak_of(finding.item->work).value_or(0) : 0;
  return y_title(run, finding, kind) + bandwidth_text(peak);
}

void add_sweeps(std::vector<Sweep>& sweeps, const Results& run, Group cases) {
  const std::string axis = axis_of(cases);
  std::erase_if(cases, [&](const Finding* each) { return !place_of(*each->item, axis); });
  for (const Group& chart :
       group_by(cases, [&](const Finding& each) { return chart_key(run, each, axis); })) {
    std::size_t curves = 0;
    for (Group& curve : by_settings(run, chart, {axis})) {
      if (curve.size() < 2) continue;
      std::ranges::stable_sort(curve, {},
                               [&](const Finding* each) { return number_of(*each->item, axis); });
      if (curves++ % kMostSeries == 0) sweeps.push_back({kind_of(*curve.front(), axis), axis});
      sweeps.back().curves.push_back(std::move(curve));
    }
  }
}

// The curves of times again, where their cases have a hit rate.
void add_hit_rates(std::vector<Sweep>& sweeps) {
  for (std::size_t i = sweeps.size(); i-- > 0;) {
    Sweep rates{Kind::hit_rate, sweeps[i].axis, sweeps[i].curves};
    std::erase_if(rates.curves, [](const Group& curve) {
      return std::ranges::any_of(curve, [](const Finding* each) { return !hit_rate_of(*each); });
    });
    if (!rates.curves.empty())
      sweeps.insert(sweeps.begin() + static_cast<std::ptrdiff_t>(i), std::move(rates));
  }
}

Point point_of(const Finding& finding, const Sweep& sweep) {
  if (sweep.kind == Kind::hit_rate) {
    Point point{number_of(*finding.item, sweep.axis).value_or(0), hit_rate_of(finding).value_or(0)};
    point.tooltip = finding.id + ": " + percent_text(point.y);
    return point;
  }
  const Summary& summary = summary_of(finding);
  const bool rate = sweep.kind == Kind::bandwidth;
  const double loads = std::max(finding.item->work.loads, 1.0);
  const auto figure_at = [&](double seconds) {
    return rate ? finding.item->work.counted_bytes() / seconds : seconds / loads;
  };
  Point point{number_of(*finding.item, sweep.axis).value_or(0), figure_at(summary.value)};
  if (summary.interval) {
    const auto [low, high] =
        std::minmax({figure_at(summary.interval->low), figure_at(summary.interval->high)});
    point.interval = {low, high};
  }
  point.tooltip = finding.id + ": " + (rate ? bandwidth_text(point.y) : format_seconds(point.y));
  if (summary.cycles_per_load)
    point.tooltip += ", " + cycles_text(summary.cycles_per_load) + " cycles";
  return point;
}

Scale x_scale(const Sweep& sweep, const std::vector<Series>& series) {
  Interval range{series.front().points.front().x, 0};
  for (const Series& each : series) {
    range = {std::min(range.low, each.points.front().x),
             std::max(range.high, each.points.back().x)};
  }
  const Labeller plain = [](double number) { return fmt::format("{:.9g}", number); };
  if (sweep.axis == "bytes") return logarithmic_scale(range.low, range.high, 2, format_bytes);
  if (range.low >= 1 && range.high >= 8 * range.low) {
    return logarithmic_scale(range.low, range.high, 2, plain);
  }
  return linear_scale(range.low, range.high, plain);
}

std::string sweep_figure(const Results& run, const Sweep& sweep) {
  Group all;
  for (const Group& curve : sweep.curves) all.insert(all.end(), curve.begin(), curve.end());
  const Names common = common_settings(run, all, {sweep.axis});
  std::vector<Series> series;
  std::size_t drawn = 0;
  for (const Group& curve : sweep.curves) {
    Series& each = series.emplace_back();
    each.label = own_settings(run, *curve.front()->item, {sweep.axis}, common);
    if (each.label.empty() && sweep.curves.size() > 1) each.label = "defaults";
    const std::size_t count = std::min(curve.size(), kMostPoints);
    for (std::size_t i = 0; i < count; ++i) {
      each.points.push_back(point_of(*curve[i * (curve.size() - 1) / (count - 1)], sweep));
    }
    drawn += count;
  }
  const Finding& first = *all.front();
  const bool rate = sweep.kind == Kind::bandwidth;
  const std::optional<double> peak = rate ? peak_of(first.item->work) : std::nullopt;
  const Interval extent = extent_of(series);
  // The peak's label needs room above it.
  const auto y_scale = [&] {
    if (sweep.kind == Kind::hit_rate) return linear_scale(0, 1, percent_text);
    return rate ? linear_scale(0, std::max(extent.high, 1.08 * peak.value_or(0)), bandwidth_text)
                : time_scale(extent.low, extent.high);
  };
  Plot plot(x_scale(sweep, series), y_scale());
  if (peak) plot.add_level(*peak, "memory peak " + bandwidth_text(*peak));
  plot.add_series(series);
  const std::array<std::string, 4> x_titles{"size", "footprint", sweep.axis, sweep.axis};
  return figure(
      first.benchmark, subtitle_of(run, *first.item, common),
      plot.html(x_titles.at(static_cast<std::size_t>(sweep.kind)), y_title(run, first, sweep.kind)),
      drawn < all.size() ? fmt::format("Showing {} of {} points, evenly spaced.", drawn, all.size())
                         : "");
}

}  // namespace

std::vector<Section> sweep_sections(const Results& run, Findings findings) {
  std::vector<Sweep> sweeps;
  for (Group& cases : by_benchmark_and_device(measured(findings))) {
    add_sweeps(sweeps, run, std::move(cases));
  }
  add_hit_rates(sweeps);
  const auto section = [&](Kind kind, const char* anchor, const char* title) {
    std::vector<std::string> figures;
    std::size_t total = 0;
    for (const Sweep& sweep : sweeps) {
      if (sweep.kind == kind && ++total <= kMostFigures)
        figures.push_back(sweep_figure(run, sweep));
    }
    if (kind == Kind::hit_rate) {
      return Section{anchor, title,
                     "Of a batch's distinct rows, in the steady state. Higher is better.",
                     figure_grid(figures, total)};
    }
    return Section{
        anchor, title,
        fmt::format("{} is better. {}", kind == Kind::bandwidth ? "Higher" : "Lower",
                    run.imported() ? "One process gives no interval."
                                   : "Whiskers are 95% intervals, which take two rounds, and have "
                                     "no cap where they leave the chart."),
        figure_grid(figures, total)};
  };
  return {section(Kind::bandwidth, "bandwidth", "Bandwidth"),
          section(Kind::latency, "latency", "Latency"),
          section(Kind::hit_rate, "hit-rate", "Hit rate"),
          section(Kind::time, "scaling", "Scaling")};
}

}  // namespace gpubench::html

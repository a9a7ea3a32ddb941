// A case's time over several runs, or over the baseline that it was compared with.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "commands/report/charts/sections.h"
#include "core/text.h"
#include "core/units.h"
#include "workload/case_hashes.h"

namespace gpubench::doc {
namespace {

constexpr std::size_t kMostTrends = 48;
constexpr std::size_t kOpenTrends = 6;
constexpr std::size_t kMostRuns = 60;

struct Trend {
  const Finding* finding = nullptr;
  std::vector<Point> points;  // Each at its run's place.
};

struct Trends {
  std::vector<std::string> dates;  // Of every run, from the oldest.
  std::vector<Trend> cases;
};

// Times make a trend only if they are of the same work, measured in the same way.
std::string identity_of(const Results& run, const Case& item) {
  const DeviceInfo& device = run.device_of(item);
  const Value* data = item.params.find(kDataHash);
  std::string key =
      fmt::format("{}\n{}\n{}\n{}\n{} {} {} {} {} {}", item.id, device.id, device.name,
                  run.context.tool, item.workload_version, name_of(item.measure.timer),
                  name_of(item.measure.cache), name_of(item.measure.launch),
                  name_of(item.measure.statistic), data == nullptr ? "" : to_text(*data));
  for (const Substitution& change : item.substitutions) key += " " + change.used;
  return key;
}

Trends over_runs(std::span<const Results> runs, Findings findings) {
  Trends trends;
  std::map<std::string, std::size_t> places;
  for (const Finding& finding : findings) {
    if (finding.item == nullptr) continue;
    places[identity_of(runs.back(), *finding.item)] = trends.cases.size();
    trends.cases.push_back({&finding});
  }
  for (const Results& run : runs) {
    const auto x = static_cast<double>(trends.dates.size());
    trends.dates.push_back(run.context.date);
    for (std::size_t i = 0; i < run.plan.cases.size(); ++i) {
      const Case& item = run.plan.cases[i];
      const auto place = places.find(identity_of(run, item));
      if (place == places.end()) continue;
      if (const std::optional<Summary> summary = summarize(run, i)) {
        trends.cases[place->second].points.push_back({x, summary->value, summary->interval});
      }
    }
  }
  return trends;
}

Trends over_baseline(const Results& run, const Comparison& comparison, Findings findings) {
  Trends trends;
  for (const BaselineRun& each : comparison.baseline) trends.dates.push_back(each.date);
  const std::size_t newest = trends.dates.size();
  trends.dates.push_back(run.context.date);
  for (const Finding& finding : findings) {
    if (finding.change == nullptr || !finding.change->ratio) continue;
    Trend& trend = trends.cases.emplace_back(Trend{&finding});
    std::vector<std::optional<double>> times = finding.change->history;
    times.resize(newest);
    times.push_back(finding.change->new_seconds);
    for (std::size_t i = 0; i < times.size(); ++i) {
      if (const std::optional<double>& time = times[i]) {
        trend.points.push_back({static_cast<double>(i), *time});
      }
    }
  }
  return trends;
}

double movement_of(const Trend& trend) {
  const auto [least, most] = std::ranges::minmax_element(trend.points, {}, &Point::y);
  return most->y / least->y;
}

// The day, or the time of day if all are of one day; else the run's number.
std::vector<std::string> labels_of(const std::vector<std::string>& dates) {
  const bool one_day = dates.front().substr(0, 10) == dates.back().substr(0, 10);
  std::vector<std::string> labels;
  labels.reserve(dates.size());
  for (const std::string& date : dates) {
    if (date.size() >= 16 && date[4] == '-' && date[13] == ':') {
      labels.push_back(date.substr(one_day ? 11 : 5, 5));
    } else {
      labels.push_back(std::to_string(labels.size() + 1));
    }
  }
  return labels;
}

Figure trend_figure(const Results& run, Trend trend, const std::vector<std::string>& dates) {
  const std::size_t total = trend.points.size();
  if (total > kMostRuns) trend.points.erase(trend.points.begin(), trend.points.end() - kMostRuns);
  const std::size_t first =
      total > kMostRuns ? static_cast<std::size_t>(trend.points.front().x) : 0;
  const std::vector<std::string> shown(dates.begin() + first, dates.end());
  for (Point& point : trend.points) {
    point.tooltip =
        joined({dates[static_cast<std::size_t>(point.x)], format_seconds(point.y)}, ": ");
    point.x -= static_cast<double>(first);
  }
  const std::vector<Series> series{{"", trend.points}};
  const Interval extent = extent_of(series);
  constexpr double kMargin = 1.02;  // So that a steady time looks steady.
  const Plot plot{slot_scale(labels_of(shown), 5),
                  time_scale(extent.low / kMargin, extent.high * kMargin), "runs, from the oldest",
                  "time of one launch", series};
  return {label_of(run, *trend.finding),
          fmt::format("from {} to {} over {}", format_seconds(trend.points.front().y),
                      format_seconds(trend.points.back().y), counted(trend.points.size(), "run")),
          plot, showing(trend.points.size(), total, "run", "last")};
}

}  // namespace

Section trends_section(std::span<const Results> runs, Findings findings) {
  const Results& run = runs.back();
  Trends trends;
  if (runs.size() > 1) {
    trends = over_runs(runs, findings);
  } else if (run.comparison && run.comparison->baseline.size() > 1) {
    trends = over_baseline(run, *run.comparison, findings);
  }
  std::erase_if(trends.cases, [](const Trend& trend) { return trend.points.size() < 2; });
  std::ranges::stable_sort(trends.cases, std::greater(), [](const Trend& trend) {
    return std::pair(trend.finding->is_bad(), movement_of(trend));
  });
  std::vector<Figure> figures;
  for (std::size_t i = 0; i < std::min(trends.cases.size(), kMostTrends); ++i) {
    figures.push_back(trend_figure(run, trends.cases[i], trends.dates));
  }
  return chart_section(
      "Trends", "trends",
      std::string("Cases with a problem, then those that moved most. Lower is better. ") +
          (runs.size() > 1 ? "Whiskers are 95% intervals. A run on another device, or with "
                             "another dtype, timer or cache state, has no point."
                           : "The last point is this run, and the others are its baseline."),
      {std::move(figures), trends.cases.size(), kOpenTrends});
}

}  // namespace gpubench::doc

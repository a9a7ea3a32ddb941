#include "results/cache_levels.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "results/figures.h"
#include "workload/roles.h"

namespace gpubench {
namespace {

using Points = std::span<const LatencyPoint>;

constexpr std::size_t kFewestPoints = 3;  // Of a sweep.
constexpr double kFlatness = 1.15;        // The most that latency varies on a plateau, as a ratio.
constexpr double kNarrowest = 1.8;        // The least that its footprints span.
constexpr double kLeastStep = 1.3;        // Between levels. Less is drift, as from the TLB.

// Indices of points, both on the plateau.
struct Plateau {
  std::size_t first = 0;
  std::size_t last = 0;
  double seconds = 0;
  std::optional<double> cycles;
};

double width_of(Points points, const Plateau& plateau) {
  return points[plateau.last].bytes / points[plateau.first].bytes;
}

// The median of three takes out one disturbed case, and leaves a step where it is.
std::vector<double> smoothed(Points points) {
  std::vector<double> seconds;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const bool inner = i > 0 && i + 1 < points.size();
    seconds.push_back(
        inner ? median(std::array{points[i - 1].seconds, points[i].seconds, points[i + 1].seconds})
              : points[i].seconds);
  }
  return seconds;
}

void take_medians(Points points, Plateau& plateau) {
  std::vector<double> seconds;
  std::vector<double> cycles;
  for (const LatencyPoint& point :
       points.subspan(plateau.first, plateau.last + 1 - plateau.first)) {
    seconds.push_back(point.seconds);
    if (point.cycles) cycles.push_back(*point.cycles);
  }
  plateau.seconds = median(seconds);
  if (cycles.size() == seconds.size()) plateau.cycles = median(cycles);
}

// Takes the widest first, so that a slope cannot claim the end of one.
void add_plateaus(Points points, std::span<const double> seconds, std::size_t begin,
                  std::size_t end, std::vector<Plateau>& plateaus) {
  if (begin == end) return;
  Plateau widest{begin, begin};
  for (std::size_t first = begin; first < end; ++first) {
    Plateau flat{first, first};
    for (Interval range{seconds[first], seconds[first]}; flat.last + 1 < end; ++flat.last) {
      const double next = seconds[flat.last + 1];
      range = {std::min(range.low, next), std::max(range.high, next)};
      if (range.high > kFlatness * range.low) break;
    }
    if (width_of(points, flat) > width_of(points, widest)) widest = flat;
    if (flat.last + 1 == end) break;
  }
  if (width_of(points, widest) < kNarrowest) return;
  take_medians(points, widest);
  add_plateaus(points, seconds, begin, widest.first, plateaus);
  plateaus.push_back(widest);
  add_plateaus(points, seconds, widest.last + 1, end, plateaus);
}

// A level keeps the latency of its wider part.
std::vector<Plateau> without_drift(Points points, std::span<const Plateau> plateaus) {
  std::vector<Plateau> levels;
  for (Plateau next : plateaus) {
    while (!levels.empty() && next.seconds < kLeastStep * levels.back().seconds) {
      const Plateau& before = levels.back();
      const Plateau& wider = width_of(points, before) >= width_of(points, next) ? before : next;
      next = {before.first, next.last, wider.seconds, wider.cycles};
      levels.pop_back();
    }
    levels.push_back(next);
  }
  return levels;
}

std::string sweep_key(const Case& item) {
  std::string key = fmt::format("{} {}", item.device, item.entry);
  for (const auto& [name, value] : item.requested) {
    if (role_of(item, name) != ParamRole::size) key += fmt::format(" {}={}", name, to_text(value));
  }
  return key;
}

}  // namespace

std::vector<CacheLevel> find_cache_levels(Points points, double cache_bytes) {
  const std::vector<double> seconds = smoothed(points);
  std::vector<Plateau> plateaus;
  add_plateaus(points, seconds, 0, points.size(), plateaus);
  plateaus = without_drift(points, plateaus);
  std::vector<CacheLevel> levels;
  for (std::size_t i = 0; i < plateaus.size(); ++i) {
    const Plateau& own = plateaus[i];
    CacheLevel& level = levels.emplace_back(
        CacheLevel{.footprints = {points[own.first].bytes, points[own.last].bytes},
                   .seconds = own.seconds,
                   .cycles = own.cycles,
                   .is_memory = cache_bytes > 0 && points[own.last].bytes >= 2 * cache_bytes});
    if (i + 1 == plateaus.size() || level.is_memory) continue;
    const double halfway = (own.seconds + plateaus[i + 1].seconds) / 2;
    std::size_t past = own.last + 1;
    while (past < plateaus[i + 1].first && seconds[past] < halfway) ++past;
    level.capacity = {level.footprints.high, points[past].bytes};
  }
  return levels;
}

std::vector<LatencySweep> latency_sweeps(const Results& results) {
  std::map<std::string, std::size_t> places;
  std::vector<std::map<std::int64_t, std::size_t>> cases_by_footprint;
  for (std::size_t index = 0; index < results.plan.cases.size(); ++index) {
    const Case& item = results.plan.cases[index];
    if (item.work.loads <= 0 || results.measurement_of(index).rounds.empty()) continue;
    const std::optional<std::int64_t> bytes = integer_param(item, ParamRole::size);
    if (!bytes || *bytes <= 0) continue;
    const auto [place, fresh] = places.try_emplace(sweep_key(item), places.size());
    if (fresh) cases_by_footprint.emplace_back();
    cases_by_footprint[place->second].emplace(*bytes, index);
  }
  std::vector<LatencySweep> sweeps;
  for (const auto& cases : cases_by_footprint) {
    if (cases.size() < kFewestPoints) continue;
    LatencySweep& sweep = sweeps.emplace_back();
    std::vector<LatencyPoint> points;
    for (const auto& [bytes, index] : cases) {
      const CaseFigures figures = figures_of(results, index, {});
      sweep.cases.push_back(index);
      points.push_back({static_cast<double>(bytes), figures.value(metrics::kTime).value_or(0),
                        figures.value(metrics::kCyclesPerLoad)});
    }
    const DeviceInfo& device = results.device_of(results.plan.cases[sweep.cases.front()]);
    sweep.levels = find_cache_levels(points, static_cast<double>(device.cache_bytes));
  }
  return sweeps;
}

}  // namespace gpubench

// The samples of each round, which show drift, two modes, and rounds that disagree.
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "commands/report/charts/sections.h"
#include "commands/report/groups.h"
#include "core/text.h"

namespace gpubench::doc {
namespace {

constexpr std::size_t kMostCases = 24;
constexpr std::size_t kOpenCases = 6;
constexpr std::size_t kMostRounds = 20;
constexpr std::size_t kMostDots = 50;  // Of one round.
constexpr double kHalfWidth = 0.38;    // Of a round, whose slot is 1 wide.

struct Quartiles {
  double min, lower, median, upper, max;
};

Quartiles quartiles_of(const Round& round) {
  const std::vector<double> times = sorted(round.samples);
  return {times.front(), quantile_of_sorted(times, 0.25), quantile_of_sorted(times, 0.5),
          quantile_of_sorted(times, 0.75), times.back()};
}

// One stray sample must not flatten all the others.
Scale scale_of(std::span<const Round> rounds) {
  Interval range{std::numeric_limits<double>::max(), 0};
  for (const Round& round : rounds) {
    const Quartiles each = quartiles_of(round);
    const double fence = each.upper + (3 * (each.upper - each.lower));
    range = {std::min(range.low, each.min), std::max(range.high, std::min(each.max, fence))};
  }
  return time_scale(range.low, range.high);
}

Box box_of(const Round& round, const Scale& scale, double place) {
  const Quartiles times = quartiles_of(round);
  Box box{{place - kHalfWidth, place + kHalfWidth}, {times.lower, times.upper}, times.median};
  const std::size_t dots = std::min(round.samples.size(), kMostDots);
  for (std::size_t dot = 0; dot < dots; ++dot) {
    const std::size_t index = dot * round.samples.size() / dots;
    if (round.samples[index] > scale.high) continue;
    const double along = (static_cast<double>(dot) + 0.5) / static_cast<double>(dots);
    const bool throttled = std::ranges::count(round.throttled, static_cast<int>(index)) > 0;
    box.dots.push_back({place + (kHalfWidth * ((2 * along) - 1)), round.samples[index], throttled});
  }
  return box;
}

Figure samples_figure(const Results& run, const Finding& finding) {
  const std::vector<Round>& all = finding.measurement->rounds;
  const auto rounds = std::span(all).first(std::min(all.size(), kMostRounds));
  std::vector<std::string> labels(rounds.size());
  for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = std::to_string(i + 1);
  const Scale scale = scale_of(rounds);
  Plot plot{slot_scale(labels, 10), scale, "round", "time of one launch"};
  std::size_t above = 0;
  for (std::size_t i = 0; i < rounds.size(); ++i) {
    plot.boxes.push_back(box_of(rounds[i], scale, static_cast<double>(i)));
    above +=
        std::ranges::count_if(rounds[i].samples, [&](double time) { return time > scale.high; });
  }
  return {label_of(run, finding),
          joined({finding.kind, counted(finding.summary.value_or(Summary{}).samples, "sample"),
                  counted(all.size(), "round")}),
          std::move(plot),
          joined({showing(rounds.size(), all.size(), "round"),
                  above > 0 ? "Above the chart: " + counted(above, "sample") + "." : ""},
                 " ")};
}

double scatter_of(const Summary& summary) {
  return summary.spread_between.value_or(0) + summary.spread_within.value_or(0);
}

}  // namespace

Section samples_section(const Results& run, Findings findings) {
  Group cases = measured(findings);
  // Another tool's mean is not a sample.
  std::erase_if(cases, [](const Finding* each) {
    return each->measurement->scatter || each->item->same_as || each->summary->samples < 2;
  });
  std::ranges::stable_sort(cases, std::greater(), [](const Finding* each) {
    return std::pair(each->is_bad(), scatter_of(each->summary.value_or(Summary{})));
  });
  std::vector<Figure> figures;
  for (std::size_t i = 0; i < std::min(cases.size(), kMostCases); ++i) {
    figures.push_back(samples_figure(run, *cases[i]));
  }
  return chart_section(
      "Samples", "samples",
      fmt::format("Cases with a problem, then the noisiest. A box is the middle half of a round, "
                  "with its median. Dots are up to {} of its samples in the order taken, and "
                  "hollow if the device throttled.",
                  kMostDots),
      {std::move(figures), cases.size(), kOpenCases});
}

}  // namespace gpubench::doc

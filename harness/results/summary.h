// The statistics of a case's rounds. results/figures.h derives its metrics from them.
#pragma once

#include <optional>
#include <span>

#include "core/statistics.h"
#include "model/metric.h"
#include "model/results.h"

namespace gpubench {

struct Summary {
  // Each round weighs the same, however many samples it took.
  double median = 0;
  double mean = 0;
  // Of all the samples together.
  double min = 0;
  double max = 0;
  double p05 = 0;
  double p25 = 0;
  double p75 = 0;
  double p95 = 0;
  std::size_t samples = 0;
  // Another tool kept one figure, which the others above merely repeat. Show only `value`.
  bool only_value = false;

  double value = 0;                  // The case's `statistic`.
  std::optional<Interval> interval;  // For `value`, at 95%. One round gives none.
  std::optional<double> spread_within;
  std::optional<double> spread_between;

  std::optional<double> cycles;           // Of one launch, if every round measured its clock.
  std::optional<double> peak_flop_per_s;  // Only if no peak of the memory applies.
  // The medians of the rounds that have them.
  std::optional<double> host_seconds;
  std::optional<double> first_call_seconds;
  std::optional<double> clock_hz;
  std::optional<double> joules;
};

std::vector<double> of_each_round(std::span<const Round> rounds, Statistic statistic);

// Absent without a round.
std::optional<Summary> summarize(const Case& item, std::span<const Round> rounds);
// Also right for another tool's results.
std::optional<Summary> summarize(const Results& results, std::size_t index);

// Without the counters and a library's time.
MetricInputs inputs_of(const Summary& summary, const Work& work);

// What the share of peak is a share of.
std::string peak_origin(const Summary& summary, const Work& work, const DeviceInfo& device);

// With `value` and `interval` of one load, if the case counts loads: its launch means nothing.
Summary as_shown(Summary summary, const Work& work);

// Absent if the summary only repeats its value there.
std::optional<double> known_figure(const Summary& summary, Statistic own, double Summary::* figure);

}  // namespace gpubench

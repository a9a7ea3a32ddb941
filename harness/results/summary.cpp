#include "results/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/units.h"
#include "model/statistic.h"

namespace gpubench {
namespace {

// Samples in one process share its allocations, clocks and neighbours, so a round is one
// observation. Rounds that agree exactly have only shown that they lie within one tick.
std::optional<Interval> interval_around(double value, std::span<const double> observations,
                                        const Round& round) {
  const std::optional<Interval> interval = geometric_mean_interval(observations);
  if (!interval) return std::nullopt;
  const double step = std::min(round.calibration.tick / round.method.launches_per_sample, value);
  return Interval{.low = std::min(interval->low, value - step),
                  .high = std::max(interval->high, value + step)};
}

// Noise can only lower a measured peak, so it is the highest of any round.
std::optional<double> arithmetic_peak(const Work& work, std::span<const Round> rounds) {
  if (work.flop_count <= 0 || work.peak_bytes_per_s) return std::nullopt;
  std::optional<double> peak = work.peak_flop_per_s;
  for (const Round& round : rounds) peak = std::max(peak, round.peak_flop_per_s);
  return peak > 0.0 ? peak : std::nullopt;
}

// Each round's time counts at that round's own clock.
std::optional<double> cycles_of(std::span<const Round> rounds, std::vector<double> observations,
                                Statistic statistic) {
  for (std::size_t i = 0; i < rounds.size(); ++i) {
    const std::optional<double> clock = rounds[i].cycles_per_s;
    if (!clock) return std::nullopt;
    observations[i] *= *clock;
  }
  return statistic_of(observations, statistic);
}

std::optional<double> median_of_known(std::span<const Round> rounds,
                                      std::optional<double> Round::* figure) {
  std::vector<double> known;
  for (const Round& round : rounds) {
    if (const std::optional<double> value = round.*figure) known.push_back(*value);
  }
  return known.empty() ? std::nullopt : std::optional(median(known));
}

}  // namespace

std::vector<double> of_each_round(std::span<const Round> rounds, Statistic statistic) {
  std::vector<double> values;
  for (const Round& round : rounds) values.push_back(statistic_of(round.samples, statistic));
  return values;
}

std::optional<Summary> summarize(const Case& item, std::span<const Round> rounds) {
  if (rounds.empty()) return std::nullopt;
  std::vector<double> all;
  std::vector<double> spreads;
  for (const Round& round : rounds) {
    all.insert(all.end(), round.samples.begin(), round.samples.end());
    if (round.samples.size() > 1) spreads.push_back(relative_spread(round.samples));
  }
  std::ranges::sort(all);
  const std::vector<double> observations = of_each_round(rounds, item.measure.statistic);
  Summary summary{.median = median(of_each_round(rounds, Statistic::median)),
                  .mean = mean(of_each_round(rounds, Statistic::mean)),
                  .min = all.front(),
                  .max = all.back(),
                  .p05 = quantile_of_sorted(all, 0.05),
                  .p25 = quantile_of_sorted(all, 0.25),
                  .p75 = quantile_of_sorted(all, 0.75),
                  .p95 = quantile_of_sorted(all, 0.95),
                  .samples = all.size(),
                  .value = statistic_of(observations, item.measure.statistic)};
  summary.interval = interval_around(summary.value, observations, rounds.front());
  if (!spreads.empty()) summary.spread_within = median(spreads);
  if (rounds.size() > 1) {
    summary.spread_between = standard_deviation(observations) / mean(observations);
  }
  summary.cycles = cycles_of(rounds, observations, item.measure.statistic);
  summary.peak_flop_per_s = arithmetic_peak(item.work, rounds);
  summary.host_seconds = median_of_known(rounds, &Round::host_seconds);
  summary.first_call_seconds = median_of_known(rounds, &Round::first_call_seconds);
  summary.clock_hz = median_of_known(rounds, &Round::clock_hz);
  summary.joules = median_of_known(rounds, &Round::joules);
  return summary;
}

std::optional<Summary> summarize(const Results& results, std::size_t index) {
  const Measurement& measurement = results.measurement_of(index);
  std::optional<Summary> summary = summarize(results.plan.cases[index], measurement.rounds);
  if (!summary || !results.imported()) return summary;
  summary->only_value = summary->samples == 1;
  // Its rounds are repetitions in one process, which bound nothing about the next.
  summary->interval.reset();
  summary->spread_within = std::exchange(summary->spread_between, std::nullopt);
  if (measurement.scatter) {
    summary->samples = measurement.scatter->samples;
    summary->spread_within = measurement.scatter->relative_deviation;
  }
  return summary;
}

MetricInputs inputs_of(const Summary& summary, const Work& work) {
  return {.seconds = summary.value,
          .work = work,
          .cycles = summary.cycles,
          .peak_flop_per_s = summary.peak_flop_per_s,
          .host_seconds = summary.host_seconds,
          .first_call_seconds = summary.first_call_seconds,
          .clock_hz = summary.clock_hz,
          .joules = summary.joules};
}

std::string peak_origin(const Summary& summary, const Work& work, const DeviceInfo& device) {
  if (!summary.peak_flop_per_s) return device.peak_origin;
  const std::string rate = format_rate(*summary.peak_flop_per_s, "FLOP/s");
  if (!work.peak_flop_per_s) return rate + ", measured with bare multiply-adds on as many threads";
  // Stored results without a rated clock took their peak from the highest.
  const double planned = device.rated_clock_hz > 0 ? device.rated_clock_hz : device.max_clock_hz;
  return fmt::format("{}, the most that {} do in this dtype at {:.0f} MHz", rate,
                     counted(device.processors, "multiprocessor"),
                     planned / 1e6 * *summary.peak_flop_per_s / *work.peak_flop_per_s);
}

Summary as_shown(Summary summary, const Work& work) {
  if (work.loads <= 0) return summary;
  summary.value /= work.loads;
  if (summary.interval) {
    summary.interval = {summary.interval->low / work.loads, summary.interval->high / work.loads};
  }
  return summary;
}

std::optional<double> known_figure(const Summary& summary, Statistic own,
                                   double Summary::* figure) {
  const auto kept = own == Statistic::mean ? &Summary::mean : &Summary::median;
  return !summary.only_value || figure == kept ? std::optional(summary.*figure) : std::nullopt;
}

}  // namespace gpubench

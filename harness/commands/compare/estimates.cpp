#include "commands/compare/estimates.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <cmath>
#include <map>

#include "core/statistics.h"

namespace gpubench {
namespace {

// Half of the 1% that is promised. The rest allows for the model being wrong.
constexpr double kSuiteTail = 0.005;
constexpr double kSharedTail = 0.003;
constexpr double kIntervalTail = 0.025;

// Degrees of freedom are rounded down to quarters, so that few values are ever computed.
double student(double freedom, double tail) {
  constexpr double kAsGoodAsNormal = 1000;
  thread_local std::map<std::pair<double, double>, double> known;
  const double rounded = std::floor(4 * std::clamp(freedom, 1.0, kAsGoodAsNormal)) / 4;
  const auto [entry, fresh] = known.try_emplace({rounded, tail});
  if (fresh) entry->second = quantile(complement(boost::math::students_t(rounded), tail));
  return entry->second;
}

// The variance of one case's estimate, apart from what the whole suite shares.
struct Noise {
  double variance = 0;
  double freedom = 0;
  double weight = 0;   // The variance is this many times that of one round.
  double lasting = 0;  // The part that is due to runs differing.
  // Degrees of freedom. Rounds that shift together make the suite's variances look alike, though
  // they are all one estimate, so there is a limit to what a case may take from the others.
  double may_borrow = 2 * freedom;
};
using Noises = std::vector<std::optional<Noise>>;

// How the suite as a whole moved from run to run.
struct SharedShifts {
  std::vector<double> of_run;
  double variance = 0;  // That this adds to an estimate.
  double freedom = 0;
};

struct BaseRuns {
  Moments means;   // Of the runs' means, less what the suite shares.
  Moments rounds;  // Within runs, pooled.
  double freedom = 0;
};

BaseRuns pool_runs(const Evidence& evidence, std::span<const double> shifts = {}) {
  BaseRuns pooled;
  std::vector<double> means;
  means.reserve(evidence.base.size());
  for (std::size_t run = 0; run < evidence.base.size(); ++run) {
    const std::optional<Moments>& each = evidence.base[run];
    if (!each) continue;
    means.push_back(each->mean - (shifts.empty() ? 0 : shifts[run]));
    pooled.rounds.count += each->count;
    pooled.rounds.variance += (each->count - 1) * each->variance;
    pooled.freedom += each->count - 1;
  }
  pooled.means = Moments::of(means);
  if (pooled.freedom > 0) pooled.rounds.variance /= pooled.freedom;
  return pooled;
}

bool has_enough_runs(const BaseRuns& runs) { return runs.means.count >= kFewestRunsForSpread; }

// A shift that every case shares is one piece of evidence for each run, however many cases show it.
SharedShifts find_shared_shifts(std::span<const Evidence> suite) {
  constexpr std::size_t kFewestCases = 5;
  std::vector<std::vector<double>> deviations(suite.front().base.size());
  for (const Evidence& evidence : suite) {
    const BaseRuns runs = pool_runs(evidence);
    for (std::size_t run = 0; run < deviations.size() && has_enough_runs(runs); ++run) {
      if (const auto& each = evidence.base[run])
        deviations[run].push_back(each->mean - runs.means.mean);
    }
  }
  SharedShifts shifts;
  std::vector<double> seen;
  for (const std::vector<double>& of_run : deviations) {
    shifts.of_run.push_back(of_run.size() < kFewestCases ? 0 : seen.emplace_back(median(of_run)));
  }
  if (seen.size() < kFewestRunsForSpread) return {};
  const Moments spread = Moments::of(seen);
  shifts.variance = spread.variance * (1 + (1 / spread.count));
  shifts.freedom = spread.count - 1;
  return shifts;
}

// The new run is one more of the kind that the baseline has several of.
double variance_of_another(const BaseRuns& runs) {
  return runs.means.variance * (1 + (1 / runs.means.count));
}

double variance_due_to_runs(const BaseRuns& runs) {
  const double due_to_rounds = runs.rounds.variance / runs.rounds.count * (runs.means.count + 1);
  return std::max(0.0, variance_of_another(runs) - due_to_rounds);
}

std::optional<Noise> noise_of_rounds(const Evidence& evidence) {
  if (const std::optional<Moments>& pairs = evidence.differences; pairs && pairs->count > 1) {
    return Noise{.variance = pairs->variance / pairs->count,
                 .freedom = pairs->count - 1,
                 .weight = 2 / pairs->count};
  }
  const BaseRuns runs = pool_runs(evidence);
  const Moments& fresh = evidence.fresh;
  if (fresh.count < 2 || runs.freedom < 1) return std::nullopt;
  // Welch's, since one side may have been measured on a far noisier day.
  const double of_base = runs.rounds.variance / runs.rounds.count;
  const double of_fresh = fresh.variance / fresh.count;
  const double sum = of_base + of_fresh;
  const double spread =
      (of_base * of_base / runs.freedom) + (of_fresh * of_fresh / (fresh.count - 1));
  // Two runs are too few for a test of their own, but what they differ by still counts.
  const double lasting = has_enough_runs(runs) ? 0 : variance_due_to_runs(runs);
  return Noise{.variance = sum + lasting,
               .freedom = spread > 0 ? sum * sum / spread : runs.freedom + fresh.count - 1,
               .weight = (1 / runs.rounds.count) + (1 / fresh.count),
               .lasting = lasting};
}

std::optional<Noise> noise_of_runs(const Evidence& evidence, const SharedShifts& shifts) {
  const BaseRuns runs = pool_runs(evidence, shifts.of_run);
  if (!has_enough_runs(runs)) return std::nullopt;
  Noise noise{.variance = variance_of_another(runs),
              .freedom = runs.means.count - 1,
              .weight = (runs.means.count + 1) / runs.rounds.count,
              .lasting = variance_due_to_runs(runs)};
  if (!shifts.of_run.empty()) noise.may_borrow = HUGE_VAL;  // What the cases share is taken out.
  return noise;
}

// Five rounds tell little about a variance, so each borrows from the suite's typical one: as far as
// the suite's variances differ by no more than chance (Smyth's moderated t).
void share_variances(std::span<Noise* const> noises) {
  constexpr double kMostBorrowed = 8;
  constexpr double kFarNoisier = 4;
  // Boost would work in long double, which takes several times as long.
  const boost::math::policies::policy<boost::math::policies::promote_double<false>> in_double;
  if (noises.size() < 3) return;
  std::vector<double> logs;
  double by_chance = 0;
  for (const Noise* noise : noises) {
    const double half = noise->freedom / 2;
    logs.push_back(std::log(noise->variance / noise->weight * half) -
                   boost::math::digamma(half, in_double));
    by_chance += boost::math::trigamma(half, in_double) / static_cast<double>(noises.size());
  }
  const Moments spread = Moments::of(logs);
  const double typical = std::exp(spread.mean);
  const double alike = spread.variance > by_chance ? 2 / (spread.variance - by_chance) : HUGE_VAL;
  const double available = std::min({kMostBorrowed, alike, (spread.count - 1) / 2});
  for (Noise* noise : noises) {
    const double expected = typical * noise->weight;
    if (noise->variance > kFarNoisier * expected) continue;
    const double borrowed = std::min(available, noise->may_borrow);
    noise->variance = std::lerp(noise->variance, expected, borrowed / (borrowed + noise->freedom));
    noise->freedom += borrowed;
  }
}

Noises find_noises(std::span<const Evidence> suite, const auto& noise_of) {
  constexpr double kFinestTick = 1e-6;
  Noises noises(suite.size());
  std::vector<Noise*> known;
  for (std::size_t i = 0; i < suite.size(); ++i) {
    std::optional<Noise>& noise = noises[i];
    noise = noise_of(suite[i]);
    if (!noise) continue;
    // Times that agree exactly have only shown that they lie within one tick.
    const double tick = std::max(suite[i].tick, kFinestTick);
    noise->variance = std::max(noise->variance, noise->weight * tick * tick / 12);
    known.push_back(&*noise);
  }
  share_variances(known);
  return noises;
}

Uncertainty combine(const Noise& noise, const SharedShifts& shifts, std::size_t cases,
                    std::size_t parts) {
  const double shared = shifts.variance;
  // Each part with its own t, which errs on the safe side (Banerjee's rule).
  const auto margin = [&](double own_tail, double shared_tail) {
    return std::hypot(student(noise.freedom, own_tail) * std::sqrt(noise.variance),
                      student(shifts.freedom, shared_tail) * std::sqrt(shared));
  };
  return {.error = std::sqrt(noise.variance + shared),
          .lasting_error = std::sqrt(std::min(noise.lasting, noise.variance) + shared),
          .margin = margin(kIntervalTail, kIntervalTail),
          .suite_margin = margin(kSuiteTail / static_cast<double>(cases * parts),
                                 kSharedTail / static_cast<double>(parts))};
}

Uncertainty wider_of(const Uncertainty& one, const Uncertainty& other) {
  return {.error = std::max(one.error, other.error),
          .lasting_error = std::max(one.lasting_error, other.lasting_error),
          .margin = std::max(one.margin, other.margin),
          .suite_margin = std::max(one.suite_margin, other.suite_margin)};
}

// A round must be far slower than both sides to be left out. Where a machine has two speeds, one
// that is as slow as the other side is the very evidence that nothing has changed.
double slowest_undisturbed(std::span<const double> own, std::span<const double> other_side) {
  constexpr std::size_t kRoundsForEachDropped = 5;
  constexpr double kTypicalDistances = 15;
  constexpr double kNearest = 0.25;
  const std::vector<double> order = sorted(own);
  const double centre = quantile_of_sorted(order, 0.5);
  std::vector<double> distances(own.size());
  std::ranges::transform(own, distances.begin(),
                         [=](double time) { return std::abs(time - centre); });
  const double far = std::max(kNearest, kTypicalDistances * median(distances));
  return std::max(std::max(centre, median(other_side)) + far,
                  order[order.size() - 1 - (order.size() / kRoundsForEachDropped)]);
}

}  // namespace

Moments Moments::of(std::span<const double> values) {
  const double deviation = values.size() > 1 ? standard_deviation(values) : 0;
  return {.count = static_cast<double>(values.size()),
          .mean = gpubench::mean(values),
          .variance = deviation * deviation};
}

Moments moments_of_rounds(std::span<const double> own, std::span<const double> other_side) {
  const double slowest = slowest_undisturbed(own, other_side);
  std::vector<double> kept;
  std::ranges::copy_if(own, std::back_inserter(kept), [=](double time) { return time <= slowest; });
  return Moments::of(kept);
}

Moments moments_of_pairs(std::span<const double> base, std::span<const double> fresh) {
  const double slowest_base = slowest_undisturbed(base, fresh);
  const double slowest_fresh = slowest_undisturbed(fresh, base);
  std::vector<double> gaps;
  for (std::size_t i = 0; i < base.size(); ++i) {
    if (base[i] <= slowest_base && fresh[i] <= slowest_fresh) gaps.push_back(fresh[i] - base[i]);
  }
  return Moments::of(gaps);
}

std::vector<Estimate> estimate_changes(std::span<const Evidence> suite, std::size_t parts) {
  if (suite.empty()) return {};
  const SharedShifts shifts = find_shared_shifts(suite);
  const Noises of_rounds = find_noises(suite, noise_of_rounds);
  const Noises of_runs =
      find_noises(suite, [&](const Evidence& evidence) { return noise_of_runs(evidence, shifts); });

  std::vector<Estimate> estimates(suite.size());
  for (std::size_t i = 0; i < suite.size(); ++i) {
    Estimate& estimate = estimates[i];
    estimate.base = pool_runs(suite[i]).means.mean;
    const std::optional<Moments>& pairs = suite[i].differences;
    estimate.change = pairs ? pairs->mean : suite[i].fresh.mean - estimate.base;
    // A change must stand out from how rounds differ, and from how runs do.
    if (const auto& noise = of_rounds[i])
      estimate.uncertainty = combine(*noise, {}, suite.size(), parts);
    if (const auto& noise = of_runs[i]) {
      estimate.uncertainty = wider_of(estimate.uncertainty.value_or(Uncertainty{}),
                                      combine(*noise, shifts, suite.size(), parts));
    }
  }
  return estimates;
}

std::optional<double> find_trend(std::span<const double> values) {
  constexpr std::size_t kFewest = 4;
  constexpr double kTail = 0.005;
  if (values.size() < kFewest) return std::nullopt;
  const Moments all = Moments::of(values);
  const double middle = (all.count - 1) / 2;
  const double squares = all.count * ((all.count * all.count) - 1) / 12;
  double slope = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    slope += (static_cast<double>(i) - middle) * (values[i] - all.mean) / squares;
  }
  const double left_over =
      std::max(0.0, (all.variance * (all.count - 1)) - (slope * slope * squares));
  const double error = std::sqrt(left_over / (all.count - 2) / squares);
  if (std::abs(slope) <= student(all.count - 2, kTail) * error) return std::nullopt;
  return slope * (all.count - 1);
}

}  // namespace gpubench

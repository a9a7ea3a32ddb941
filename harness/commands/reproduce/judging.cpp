#include "commands/reproduce/judging.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "commands/reproduce/recipes.h"
#include "commands/reproduce/shortfall_causes.h"
#include "device/ceilings.h"
#include "results/summary.h"
#include "workload/roles.h"

namespace gpubench::reproduce {
namespace {

// Smaller for a slower figure.
double speed_of(const Claim& claim, double figure) { return is_rate(claim) ? figure : -figure; }

ClaimVerdict verdict_on(const Check& check, Target target, double figure, double tolerance) {
  const double low = (target.value - target.rounding) * (1 - tolerance);
  const double high = (target.value + target.rounding) * (1 + tolerance);
  const bool rate = is_rate(check.first());
  if (rate ? figure > high : figure < low) return ClaimVerdict::exceeds;
  const Kind kind = check.publication->kind;
  if (kind == Kind::peak) return ClaimVerdict::met;
  const double tolerated = rate ? low : high;
  const double limit = kind == Kind::floor ? target.value : tolerated;
  const bool slower = rate ? figure < limit : figure > limit;
  return slower ? ClaimVerdict::falls_short : ClaimVerdict::met;
}

JudgedFigure judge_figure(const Check& check, Target target, const Figure& figure,
                          double tolerance) {
  const auto at = [&](double value) { return verdict_on(check, target, value, tolerance); };
  const ClaimVerdict verdict = at(figure.value);
  // A figure of one or two digits may hide more than the tolerance allows.
  const bool only_by_rounding =
      target.rounding > tolerance * target.value && verdict == ClaimVerdict::met &&
      verdict_on(check, {.value = target.value}, figure.value, tolerance) ==
          ClaimVerdict::falls_short;
  const bool crosses = figure.interval && (at(figure.interval->low) != verdict ||
                                           at(figure.interval->high) != verdict);
  return {.target = target,
          .figure = figure,
          .verdict = verdict,
          .within_noise = crosses || only_by_rounding};
}

std::string obstacle_of(const Claim& claim, const Case& item, std::span<const Round> rounds) {
  if (item.status != Status::ok || rounds.empty()) {
    return (item.status == Status::failed ? "it failed: " : "") +
           item.reason.value_or(Note{.message = "the run ended before it"}).message;
  }
  if (!item.substitutions.empty()) {
    const Substitution& change = item.substitutions.front();
    return fmt::format("{} ran in place of {}, since {}", change.used, change.requested,
                       change.reason);
  }
  if (is_arithmetic(claim))
    return item.work.flop_count > 0 ? "" : item.workload + " has no arithmetic to count";
  if (is_bandwidth(claim)) {
    if (counted_bytes(claim, item.work) > 0) return "";
    return fmt::format("{} has no bytes to count as {}", item.workload, claim.bytes_convention);
  }
  if (claim.quantity == &metrics::kLaunchTime) return "";
  if (item.work.loads <= 0) return item.workload + " measures no latency of loads";
  const bool clocked = std::ranges::all_of(
      rounds, [](const Round& round) { return round.cycles_per_s.has_value(); });
  return clocked || claim.quantity != &metrics::kCyclesPerLoad
             ? ""
             : "this device's clock cannot be measured, so cycles cannot be counted";
}

ByteConvention convention_of(const Claim& claim) {
  return find_enum<ByteConvention>(claim.bytes_convention).value_or(ByteConvention::read_write);
}

// A round is one run of the tool. Pooling the samples would make the best of 100 the best of 500.
Figure figure_of(const Claim& claim, const Case& item, std::span<const Round> rounds) {
  Work work = item.work;
  work.convention = convention_of(claim);
  std::vector<double> figures = of_each_round(rounds, item.measure.statistic);
  for (std::size_t i = 0; i < figures.size(); ++i) {
    const MetricInputs inputs{.seconds = figures[i],
                              .work = work,
                              .cycles = figures[i] * rounds[i].cycles_per_s.value_or(0)};
    figures[i] = claim.quantity->formula(inputs).value_or(0);
  }
  Figure figure{.value = median(figures), .interval = median_interval(figures)};
  if (!figure.interval) figure.interval = geometric_mean_interval(figures);
  if (figure.interval) {
    figure.interval = {std::min(figure.interval->low, figure.value),
                       std::max(figure.interval->high, figure.value)};
  }
  if (is_bandwidth(claim)) {
    figure.share_of_peak =
        metrics::kShareOfPeak.formula({work.counted_bytes() / figure.value, work});
  } else if (is_arithmetic(claim) && work.peak_flop_per_s) {
    figure.share_of_peak = figure.value / *work.peak_flop_per_s;
  }
  return figure;
}

// Applies `reduce` to the values, and to each end of the intervals.
Figure combine(std::span<const Figure> figures, double (*reduce)(std::span<const double>)) {
  std::vector<double> values;
  std::vector<double> lows;
  std::vector<double> highs;
  std::vector<double> shares;
  for (const Figure& figure : figures) {
    values.push_back(figure.value);
    if (figure.share_of_peak) shares.push_back(*figure.share_of_peak);
    if (!figure.interval) continue;
    lows.push_back(figure.interval->low);
    highs.push_back(figure.interval->high);
  }
  Figure whole{.value = reduce(values)};
  if (lows.size() == values.size()) whole.interval = {reduce(lows), reduce(highs)};
  // Each is a share of its own device's peak, so they never add up.
  if (shares.size() == values.size()) whole.share_of_peak = median(shares);
  return whole;
}

double sum(std::span<const double> values) {
  return mean(values) * static_cast<double>(values.size());
}

// Absent where the machine had no GPU to put in the place of `each`.
std::optional<std::int64_t> gpu_of(const Case& item, std::string_view param) {
  for (const Params* params : {&item.requested, &item.params}) {
    if (const auto* index = std::get_if<std::int64_t>(params->find(param))) return *index;
  }
  return std::nullopt;
}

// Whether `item` is the part of a sum that goes with `lead`, the case of its first term.
bool goes_with(const Term& term, const Case& item, const Term& first, const Case& lead) {
  if (term.roles.empty()) return item.device == lead.device;
  return std::ranges::all_of(term.roles, [&](const auto& own) {
    return std::ranges::any_of(first.roles, [&](const auto& theirs) {
      return own.second == theirs.second && gpu_of(item, own.first) == gpu_of(lead, theirs.first);
    });
  });
}

// Contention is what such a figure is about, so another number of GPUs is never passed over.
void weigh_gpu_count(const Check& check, const Results& results, Judgement& judgement) {
  if (judgement.verdict == ClaimVerdict::not_run) return;
  const ClaimPlace& place = *std::ranges::find_if(
      judgement.places, [](const ClaimPlace& each) { return each.figure.has_value(); });
  const Case& item = results.plan.cases[place.cases.front()];
  if (find_param(item, ParamRole::gpu_set) == nullptr) return;
  const std::size_t ours = item.other_gpus.size() + 1;
  const std::size_t theirs = check.gpus_there();
  if (ours == theirs || (theirs == 0 && ours > 1)) return;
  if (ours == 1) {
    judgement = {.reason = "it is a figure of several GPUs at once, and there is one here"};
  } else if (ours < theirs) {
    judgement = {.reason = fmt::format("it is a figure of {} GPUs at once, and there are {} here",
                                       theirs, ours)};
  } else if (judgement.reason.empty()) {
    judgement.reason =
        fmt::format("{} GPUs were busy at once here, and {} in the report", ours, theirs);
  }
}

// Such a figure is no ceiling to be held to, and a shortfall from it says nothing of the machine.
void weigh_impossible_claim(const Check& check, const Results& results, Judgement& judgement) {
  if (judgement.verdict == ClaimVerdict::not_run || !is_rate(check.first())) return;
  double ceiling = 0;
  for (const DeviceInfo& device : results.plan.devices) {
    const Ceilings most = ceilings_of(device);
    ceiling += is_bandwidth(check.first()) ? most.bytes_per_s : most.flop_per_s;
  }
  if (typical_of(check).value <= ceiling) return;
  judgement.reason =
      "no part of the devices here can reach the claimed rate, so the figure is wrong or is of "
      "another machine";
  if (judgement.verdict == ClaimVerdict::met) judgement.verdict = ClaimVerdict::not_run;
}

ClaimPlace place_at(std::size_t lead, const Check& check, const EquivalentSuite::Cases& cases,
                    const Results& results) {
  const std::vector<Case>& all = results.plan.cases;
  const DeviceInfo& device = results.device_of(all[lead]);
  ClaimPlace place{.to = device.id};
  const auto src = gpu_of(all[lead], kGpuParams[0]);
  const auto dst = gpu_of(all[lead], kGpuParams[1]);
  if (src && dst && src != dst && device.is_gpu) {
    place.from = fmt::format("{}:{}", device.backend, *src);
    place.to = fmt::format("{}:{}", device.backend, *dst);
  }
  std::vector<Figure> parts;
  for (const Term& term : check.terms) {
    const std::vector<std::size_t>& own = cases.at(&term);
    auto found = std::ranges::find_if(own, [&](std::size_t i) {
      return goes_with(term, all[i], check.terms.front(), all[lead]);
    });
    // One that names its GPUs runs on them, wherever the first term ran.
    if (found == own.end() && term.roles.empty()) found = own.begin();
    if (found == own.end()) {
      place.why_not = "the other direction was not measured";
      return place;
    }
    const std::size_t index = parts.empty() ? lead : *found;
    place.cases.push_back(index);
    const std::vector<Round>& rounds = results.measurement_of(index).rounds;
    place.why_not = obstacle_of(check.first(), all[index], rounds);
    if (!place.why_not.empty()) return place;
    parts.push_back(figure_of(check.first(), all[index], rounds));
  }
  place.figure = combine(parts, sum);
  return place;
}

// The report's machine may lack links too, so as many as it has are enough, if none failed.
std::string gaps_in(const Check& check, std::span<const ClaimPlace> places,
                    const Results& results) {
  std::vector<const ClaimPlace*> gaps;
  bool only_absent = true;
  for (const ClaimPlace& place : places) {
    if (place.figure) continue;
    gaps.push_back(&place);
    const Case& item = results.plan.cases[place.cases.back()];
    only_absent = only_absent && results.complete && item.status == Status::skipped;
  }
  if (gaps.size() == places.size()) return gaps.front()->why_not;
  const bool enough =
      check.claims.size() > 1 && only_absent && places.size() - gaps.size() >= check.claims.size();
  if (gaps.empty() || enough) return "";
  return fmt::format("{} of {} here could not be measured; {}: {}", gaps.size(), places.size(),
                     gaps.front()->name(), gaps.front()->why_not);
}

void compare_places(const Check& check, double tolerance, Judgement& judgement) {
  const Claim& claim = check.first();
  std::vector<Figure> figures;
  for (const ClaimPlace& place : judgement.places) {
    if (!place.figure) continue;
    figures.push_back(*place.figure);
    const auto speed = [&](const Figure& figure) { return speed_of(claim, figure.value); };
    if (speed(*place.figure) <= speed(std::ranges::min(figures, {}, speed))) {
      judgement.slowest_place = place.name();
      judgement.slowest = JudgedFigure{.figure = *place.figure};
    }
  }
  if (!judgement.slowest) return;
  const JudgedFigure typical =
      judge_figure(check, typical_of(check), combine(figures, median), tolerance);
  const Target least{slowest_of(check).value, slowest_of(check).rounding};
  const JudgedFigure slowest = judge_figure(check, least, judgement.slowest->figure, tolerance);
  judgement.typical = typical;
  judgement.slowest = figures.size() > 1 ? std::optional(slowest) : std::nullopt;
  judgement.verdict = typical.verdict;
  const bool median_short = typical.verdict == ClaimVerdict::falls_short;
  if (!median_short && slowest.verdict == ClaimVerdict::falls_short) {
    judgement.verdict = ClaimVerdict::falls_short;
    judgement.reason =
        fmt::format("the median is not short, but {} has {}, against {}{}", judgement.slowest_place,
                    format_figure(claim.quantity, slowest.figure.value),
                    check.claims.size() > 1 ? "the report's slowest " : "",
                    format_figure(claim.quantity, least.value));
  }
  for (ClaimPlace& place : judgement.places) {
    place.falls_short =
        place.figure && verdict_on(check, median_short ? typical.target : least,
                                   place.figure->value, tolerance) == ClaimVerdict::falls_short;
  }
}

}  // namespace

std::optional<double> JudgedFigure::difference() const {
  return target.value > 0 ? std::optional((figure.value / target.value) - 1) : std::nullopt;
}

bool Judgement::within_noise() const {
  if (!typical || verdict == ClaimVerdict::not_run) return false;
  if (!slowest) return typical->within_noise;
  const auto is_short = [](const JudgedFigure& each) {
    return each.verdict == ClaimVerdict::falls_short;
  };
  const auto surely_short = [&](const JudgedFigure& each) {
    return is_short(each) && !each.within_noise;
  };
  if (verdict == ClaimVerdict::falls_short)
    return !surely_short(*typical) && !surely_short(*slowest);
  return typical->within_noise || (slowest->verdict == ClaimVerdict::met && slowest->within_noise);
}

const std::optional<JudgedFigure>& Judgement::deciding() const {
  return verdict == ClaimVerdict::falls_short && typical && typical->verdict != verdict ? slowest
                                                                                        : typical;
}

Target typical_of(const Check& check) {
  std::vector<double> values;
  double rounding = 0;
  for (const Claim* claim : check.claims) {
    values.push_back(claim->value);
    rounding = std::max(rounding, claim->rounding);
  }
  return {.value = median(values), .rounding = rounding};
}

const Claim& slowest_of(const Check& check) {
  return *std::ranges::min(check.claims, {},
                           [](const Claim* claim) { return speed_of(*claim, claim->value); });
}

double counted_bytes(const Claim& claim, const Work& work) {
  Work counted = work;
  counted.convention = convention_of(claim);
  return counted.counted_bytes();
}

Judgement judge_check(const Check& check, const EquivalentSuite::Cases& cases,
                      const Results& results, double tolerance) {
  if (check.terms.empty()) return {.reason = check.first().why_not_rerun};
  if (!std::ranges::all_of(check.terms, [&](const Term& term) { return cases.contains(&term); })) {
    return {.reason = "this machine has no GPUs to run it on"};
  }
  Judgement judgement;
  for (const std::size_t lead : cases.at(&check.terms.front())) {
    if (is_of_another_pool(check, results.device_of(results.plan.cases[lead]))) continue;
    judgement.places.push_back(place_at(lead, check, cases, results));
  }
  if (judgement.places.empty()) {
    return {.reason = fmt::format("it is for {}, and the GPUs here are the report's other models",
                                  in_quotes(check.first().device))};
  }
  compare_places(check, tolerance, judgement);
  std::string gaps = gaps_in(check, judgement.places, results);
  if (!gaps.empty() && judgement.verdict != ClaimVerdict::falls_short) {
    judgement.verdict = ClaimVerdict::not_run;
    judgement.reason = std::move(gaps);
  }
  weigh_gpu_count(check, results, judgement);
  weigh_impossible_claim(check, results, judgement);
  return judgement;
}

std::string format_figure(const Metric* quantity, double value) {
  const auto four_digits = [](double number, std::string_view unit) {
    const int whole = number < 1 ? 1 : static_cast<int>(std::log10(number)) + 1;
    return fmt::format("{:.{}f} {}", number, std::max(0, 4 - whole), unit);
  };
  if (quantity == &metrics::kCyclesPerLoad) return four_digits(value, "cycles");
  // One unit for all rates, so that a column can be read down.
  if (quantity == &metrics::kBandwidth) return four_digits(value / 1e9, "GB/s");
  if (quantity == &metrics::kCompute) {
    return value < 1e11 ? fmt::format("{:.3g} TFLOP/s", value / 1e12)
                        : four_digits(value / 1e12, "TFLOP/s");
  }
  if (quantity == &metrics::kSecondsPerLoad) return four_digits(value * 1e9, "ns");
  return value < 1e-3 ? four_digits(value * 1e6, "us") : four_digits(value * 1e3, "ms");
}

}  // namespace gpubench::reproduce

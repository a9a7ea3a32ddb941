#include "results/speedups.h"

#include <algorithm>
#include <tuple>

#include "results/summary.h"
#include "workload/roles.h"

namespace gpubench {
namespace {

bool reads_a_file(const Case& item) {
  return item.schema && std::ranges::any_of(item.schema->params, [&](const ParamSpec& spec) {
           return spec.type == ParamType::file && item.params.has(spec.name);
         });
}

auto key_of(const Case& item) {
  const MeasureSettings& measure = item.measure;
  return std::tuple(item.device, std::string_view(item.workload), item.work.flop_count,
                    measure.timer, measure.cache, measure.launch, measure.statistic,
                    reads_a_file(item));
}

using Names = std::vector<std::string_view>;

Names names_of(const Case& item) {
  Names names;
  for (const auto& [name, value] : item.params) {
    if (role_of(item, name) != ParamRole::implementation) names.push_back(name);
  }
  return names;
}

std::vector<Value> values_of(const Case& item, const Names& names) {
  std::vector<Value> values;
  for (const std::string_view name : names) values.push_back(*item.params.find(name));
  return values;
}

// Seconds, and the case's index.
using Timed = std::pair<double, std::size_t>;

// The libraries' cases that have one key and the same names of parameters.
class LibraryCases {
 public:
  void add(const Case& item, Timed timed) { members_.emplace_back(&item, timed); }

  // The fastest that has our values for the parameters in `shared`.
  std::optional<Timed> fastest_like(const Case& ours, const Names& shared) {
    const auto [index, is_new] = fastest_.try_emplace(shared);
    std::map<std::vector<Value>, Timed>& by_values = index->second;
    if (is_new) {
      for (const auto& [item, timed] : members_) {
        Timed& best = by_values.try_emplace(values_of(*item, shared), timed).first->second;
        best = std::min(best, timed);
      }
    }
    const auto found = by_values.find(values_of(ours, shared));
    return found == by_values.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::vector<std::pair<const Case*, Timed>> members_;
  std::map<Names, std::map<std::vector<Value>, Timed>> fastest_;
};

// A parameter that only one side has is a setting of that implementation.
std::optional<Timed> fastest_doing_the_same(const Case& ours,
                                            std::map<Names, LibraryCases>& libraries) {
  const Names own = names_of(ours);
  std::optional<Timed> best;
  for (auto& [names, cases] : libraries) {
    Names shared;
    std::ranges::set_intersection(own, names, std::back_inserter(shared));
    const std::optional<Timed> timed = cases.fastest_like(ours, shared);
    if (timed && (!best || *timed < *best)) best = timed;
  }
  return best;
}

double tick_share(const Round& round) {
  return round.calibration.tick / round.method.launches_per_sample / median(round.samples);
}

// Each round ran both in one process, so their times pair off.
std::optional<Interval> interval_around(double ratio, std::span<const Round> ours,
                                        std::span<const Round> theirs, Statistic statistic) {
  std::vector<double> ratios = of_each_round(theirs, statistic);
  const std::vector<double> own = of_each_round(ours, statistic);
  ratios.resize(std::min(ratios.size(), own.size()));
  for (std::size_t round = 0; round < ratios.size(); ++round) ratios[round] /= own[round];
  const std::optional<Interval> interval = geometric_mean_interval(ratios);
  if (!interval) return std::nullopt;
  // Rounds that agree exactly have only shown that they lie within one tick.
  const double blur = (1 + tick_share(ours.front())) * (1 + tick_share(theirs.front()));
  return Interval{.low = std::min(interval->low, ratio / blur),
                  .high = std::max(interval->high, ratio * blur)};
}

}  // namespace

Speedups find_speedups(const Results& results) {
  const std::vector<Case>& cases = results.plan.cases;
  const auto seconds = [&](std::size_t index) {
    return summarize(results, index).value_or(Summary{}).value;
  };
  std::map<decltype(key_of(Case{})), std::map<Names, LibraryCases>> libraries;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const Case& item = cases[index];
    const double time = item.work.by_vendor_library ? seconds(index) : 0;
    if (time > 0) libraries[key_of(item)][names_of(item)].add(item, {time, index});
  }
  Speedups speedups;
  if (libraries.empty()) return speedups;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const Case& item = cases[index];
    const std::vector<Round>& rounds = results.measurement_of(index).rounds;
    if (item.work.by_vendor_library || rounds.empty()) continue;
    const auto alike = libraries.find(key_of(item));
    if (alike == libraries.end()) continue;
    const std::optional<Timed> best = fastest_doing_the_same(item, alike->second);
    if (!best) continue;
    const auto [time, library] = *best;
    const double ratio = time / seconds(index);
    speedups[index] = {
        .over = &cases[library],
        .library_seconds = time,
        .ratio = ratio,
        .interval = interval_around(ratio, rounds, results.measurement_of(library).rounds,
                                    item.measure.statistic)};
  }
  return speedups;
}

std::string library_of(const Case& item) {
  const Params::Entry* library = find_param(item, ParamRole::implementation);
  if (library == nullptr) return item.benchmark;
  const Params::Entry* algorithm = find_param(item, ParamRole::algorithm);
  return to_text(library->second) + (algorithm != nullptr ? " " + to_text(algorithm->second) : "");
}

}  // namespace gpubench

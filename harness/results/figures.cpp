#include "results/figures.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "workload/workload.h"

namespace gpubench {
namespace {

// Another workload may have a metric of the same key, so the formula is the case's own.
std::optional<double> evaluate(const CaseFigures& figures, const Summary& summary,
                               const Metric& metric, double seconds) {
  const Metric* own = find_metric(figures.item->schema.get(), metric.key_in_expect);
  if (own == nullptr) return std::nullopt;
  MetricInputs inputs = inputs_of(summary, figures.item->work);
  inputs.seconds = seconds;
  inputs.counters = &figures.measurement->counters;
  if (figures.speedup) inputs.library_seconds = figures.speedup->ratio * seconds;
  return own->formula(inputs);
}

}  // namespace

std::vector<const Metric*> metrics_of(std::span<const WorkloadSchema* const> schemas) {
  std::vector<const Metric*> all{&metrics::kHostTime, &metrics::kFirstCall};
  for (const WorkloadSchema* schema : schemas) {
    if (schema == nullptr) continue;
    for (const Metric& metric : schema->metrics) {
      if (std::ranges::count(all, metric.key, &Metric::key) == 0) all.push_back(&metric);
    }
  }
  all.insert(all.end(), {&metrics::kBandwidth, &metrics::kCompute, &metrics::kShareOfPeak});
  // The speed-up is a conclusion, and the widest column, so it comes last.
  std::ranges::stable_partition(all, [](const Metric* each) { return *each != metrics::kSpeedup; });
  return all;
}

std::vector<const Metric*> metrics_of(const Case& item) {
  return metrics_of(std::array{item.schema.get()});
}

std::vector<const Metric*> known_metrics(std::span<const Results> runs) {
  std::vector<const WorkloadSchema*> schemas;
  std::set<const WorkloadSchema*> seen;
  const auto add = [&](const WorkloadSchema* schema) {
    if (seen.insert(schema).second) schemas.push_back(schema);
  };
  for (const Results& run : runs) {
    for (const Workload* workload : run.plan.workloads) add(&workload->schema());
    for (const Case& item : run.plan.cases) add(item.schema.get());
  }
  return metrics_of(schemas);
}

std::optional<double> CaseFigures::value(const Metric& metric) const {
  if (!summary) return std::nullopt;
  const std::optional<double> figure = evaluate(*this, *summary, metric, summary->value);
  return figure && std::isfinite(*figure) ? figure : std::nullopt;
}

std::optional<Interval> CaseFigures::interval(const Metric& metric) const {
  // The other case's time varies too.
  if (metric == metrics::kSpeedup) return speedup ? speedup->interval : std::nullopt;
  if (!summary || !summary->interval) return std::nullopt;
  const std::optional<double> one = evaluate(*this, *summary, metric, summary->interval->low);
  const std::optional<double> other = evaluate(*this, *summary, metric, summary->interval->high);
  if (!one || !other || (one == other && summary->interval->low < summary->interval->high)) {
    return std::nullopt;
  }
  return Interval{std::min(*one, *other), std::max(*one, *other)};
}

CaseFigures figures_of(const Results& results, std::size_t index, const Speedups& speedups) {
  const auto speedup = speedups.find(index);
  return {.item = &results.plan.cases[index],
          .measurement = &results.measurement_of(index),
          .summary = summarize(results, index),
          .speedup = speedup != speedups.end() ? std::optional(speedup->second) : std::nullopt};
}

}  // namespace gpubench

// The values of metrics for the cases of a run.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/metric.h"
#include "results/speedups.h"
#include "results/summary.h"

namespace gpubench {

// The metrics of these workloads in the order of a table's columns, each key once. The time is not
// among them, since every format has a place of its own for that.
std::vector<const Metric*> metrics_of(std::span<const WorkloadSchema* const> schemas);
std::vector<const Metric*> metrics_of(const Case& item);
// Those of all the workloads that the runs were planned or read with, even if no case uses one.
std::vector<const Metric*> known_metrics(std::span<const Results> runs);

// One case of a run. It points into the Results.
struct CaseFigures {
  const Case* item = nullptr;
  const Measurement* measurement = nullptr;
  std::optional<Summary> summary;  // Absent if the case was not measured.
  std::optional<Speedup> speedup;

  // Absent if the case was not measured, its workload lacks the metric, or the figure is unknown.
  [[nodiscard]] std::optional<double> value(const Metric& metric) const;
  // At 95%. Absent for a figure that does not depend on the time.
  [[nodiscard]] std::optional<Interval> interval(const Metric& metric) const;
};

CaseFigures figures_of(const Results& results, std::size_t index, const Speedups& speedups);

}  // namespace gpubench

#include "commands/report/figure_columns.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/report/case_text.h"
#include "core/units.h"
#include "workload/schema.h"

namespace gpubench {
namespace {

// Another tool's data gives no interval that covers the variation between runs.
std::string deviation_text(const Summary& summary) {
  if (!summary.spread_within) return "unknown";
  return fmt::format("{:.2f}% of {}", 100 * *summary.spread_within, summary.samples);
}

// The ceiling that a user's declared work meets first, unless the host could not keep up with it.
const char* bound_text(const Case& item, const Summary& summary) {
  const Work& work = item.work;
  if (summary.host_seconds > summary.value) return "launches";
  if (item.workload != kUsersWorkload || work.counted_bytes() + work.flop_count == 0) return "";
  if (work.flop_count == 0) return "memory";
  if (work.counted_bytes() == 0) return "arithmetic";
  if (!work.ridge_flop_per_byte) return "unknown";
  return work.flop_count / work.counted_bytes() > *work.ridge_flop_per_byte ? "arithmetic"
                                                                            : "memory";
}

}  // namespace

FigureColumns::FigureColumns(const Results& results, std::span<const Case* const> cases)
    : results_(results) {
  // A plan's would all be empty, and take a fifth of a large one's memory.
  if (results.only_planned()) return;
  const Case& first = *cases.front();
  const bool per_load =
      std::ranges::any_of(cases, [](const Case* item) { return item->work.loads > 0; });
  columns_ = {
      {fmt::format("{}{}", name_of(first.measure.statistic), per_load ? " load" : ""), true},
      {results.imported() ? "deviation" : "95% CI", true}};
  for (const Metric* metric : metrics_of(first)) {
    if (*metric == metrics::kSecondsPerLoad) continue;  // The first column is that time.
    metrics_.push_back(metric);
    columns_.push_back({std::string(metric->heading), true});
    if (*metric == metrics::kBandwidth) columns_.push_back({"counting"});
    if (*metric == metrics::kShareOfPeak) columns_.push_back({"bound"});
  }
}

void FigureColumns::add_cells(std::vector<Cell>& row, const CaseFigures& figures) const {
  if (!figures.summary) {
    row.resize(row.size() + columns_.size());
    return;
  }
  const Work& work = figures.item->work;
  const Summary shown = as_shown(*figures.summary, work);
  row.push_back({format_seconds(shown.value), Tone::strong});
  row.push_back({results_.imported() ? deviation_text(shown) : interval_text(shown)});
  // Beside a share of the arithmetic's peak, a bandwidth would seem to be what it is a share of.
  const WorkloadSchema* schema = figures.item->schema.get();
  const bool hides_bandwidth =
      shown.peak_flop_per_s && schema != nullptr && schema->bound_by_arithmetic;
  for (const Metric* metric : metrics_) {
    const bool is_bandwidth = *metric == metrics::kBandwidth;
    row.push_back({is_bandwidth && hides_bandwidth ? "" : figure_text(figures, *metric)});
    if (*metric == metrics::kShareOfPeak) row.push_back({bound_text(*figures.item, shown)});
    if (!is_bandwidth) continue;
    row.push_back({row.back().text.empty() ? "" : convention_text(results_, work), Tone::faint});
  }
}

}  // namespace gpubench

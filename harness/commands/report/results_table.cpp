#include "commands/report/results_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "commands/report/case_text.h"
#include "commands/report/facets.h"
#include "commands/report/figure_columns.h"
#include "commands/report/kernels_table.h"
#include "commands/report/pair_matrices.h"
#include "commands/report/variants_table.h"
#include "core/text.h"
#include "core/units.h"
#include "document/grid.h"
#include "results/cache_levels.h"

namespace gpubench {
namespace {

BenchmarkTable tabulate_benchmark(const Results& results, std::span<const Case* const> cases,
                                  const Speedups& speedups, Marks marks, Footnotes& footnotes) {
  const Case& first = *cases.front();
  std::vector<std::string> shared;
  if (first.benchmark != first.workload && !first.workload.empty())
    shared.push_back(first.workload);
  std::vector<Facet> varying;
  std::vector<Column> columns;
  for (Facet& facet : facets_of(results, cases)) {
    if (const std::optional<std::string> common = common_text(facet, cases)) {
      if (!common->empty()) shared.push_back(facet.name + "=" + *common);
    } else {
      columns.push_back({facet.name});
      varying.push_back(std::move(facet));
    }
  }
  const FigureColumns figure_columns(results, cases);
  std::ranges::copy(figure_columns.columns(), std::back_inserter(columns));
  columns.push_back({"status"});

  std::vector<std::vector<Cell>> rows;
  for (const Case* item : cases) {
    std::vector<Cell>& row = rows.emplace_back();
    row.reserve(columns.size());
    for (const Facet& facet : varying) row.push_back({facet.text(*item)});
    const CaseFigures figures = figures_of(results, item - results.plan.cases.data(), speedups);
    figure_columns.add_cells(row, figures);
    row.push_back(status_cell(results, figures, marks, footnotes));
  }
  return {&first, joined(shared), {std::move(columns), std::move(rows)}};
}

BenchmarkTable tabulate_matrix(const Results& results, const PairMatrix& matrix, Marks marks,
                               Footnotes& footnotes) {
  const Case& example = *matrix.largest->item;
  const auto name = [&](const char* end, int gpu) {
    return fmt::format("{} {}:{}", end, results.device_of(example).backend, gpu);
  };
  Grid grid("sender \\ receiver");
  std::optional<Summary> least_sure;
  for (const auto& [pair, finding] : matrix.cells) {
    Cell cell = status_cell(results, *finding, marks, footnotes);
    if (finding->summary) {
      if (finding->item->status == Status::ok) {
        cell.text.replace(0, std::strlen(word_for_ok(results)), matrix_figure_text(*finding));
      }
      if (cell.tone == Tone::good) cell.tone = Tone::plain;
      const Summary shown = as_shown(*finding->summary, finding->item->work);
      if (!least_sure || relative_reach(shown) > relative_reach(*least_sure)) least_sure = shown;
    }
    grid.set(name("from", pair.first), name("to", pair.second), std::move(cell));
  }
  return {.first = &example,
          .shared = fmt::format("{}; {}; widest 95% CI {}", joined(matrix.settings),
                                matrix.figure_title, interval_text(least_sure.value_or(Summary{}))),
          .table = std::move(grid).take(),
          .kind = BenchmarkTable::Kind::matrix};
}

// One pair makes no matrix, and variants belong side by side.
std::vector<PairMatrix> matrices_to_show(const Results& results,
                                         std::span<const Finding> findings) {
  std::vector<PairMatrix> matrices = pair_matrices(results, findings);
  std::erase_if(matrices, [](const PairMatrix& each) {
    return each.cells.size() < 2 || each.largest->item->variant;
  });
  return matrices;
}

bool has_measured_pairs(const Results& results) {
  return !results.only_planned() && std::ranges::any_of(results.plan.cases, [](const Case& item) {
    return gpu_pair_of(item).has_value();
  });
}

std::string range_text(Interval bytes) {
  return format_bytes(bytes.low) + " to " + format_bytes(bytes.high);
}

std::string capacity_text(const CacheLevel& level) {
  if (level.capacity) return range_text(*level.capacity);
  return level.is_memory ? "" : "at least " + format_bytes(level.footprints.high);
}

// "level 1" is the fastest that the sweep reached.
Table tabulate_levels(std::span<const CacheLevel> levels) {
  Table table{
      .columns = {{"plateau"}, {"latency", true}, {"cycles", true}, {"footprints"}, {"capacity"}}};
  for (const CacheLevel& level : levels) {
    table.rows.push_back(
        {{level.is_memory ? "memory" : fmt::format("level {}", table.rows.size() + 1)},
         {format_seconds(level.seconds), Tone::strong},
         {level.cycles ? format_metric(metrics::kCyclesPerLoad, *level.cycles) : ""},
         {range_text(level.footprints)},
         {capacity_text(level)}});
  }
  if (levels.empty()) {
    table.rows.push_back(
        {{"none: sweep more footprints, or closer ones", Tone::doubtful}, {}, {}, {}, {}});
  }
  return table;
}

BenchmarkTable tabulate_sweep(const Results& results, const LatencySweep& sweep) {
  const Case& first = results.plan.cases[sweep.cases.front()];
  return {.first = &first,
          .shared = "levels found; " +
                    joined(settings_of(results, first, params_with(first, {ParamRole::size}))),
          .table = tabulate_levels(sweep.levels),
          .kind = BenchmarkTable::Kind::levels};
}

}  // namespace

ResultsTables tabulate_results(const Results& results, Marks marks, Pairs pairs) {
  const bool with_matrices = pairs == Pairs::as_matrices && has_measured_pairs(results);
  const std::vector<Finding> findings =
      with_matrices ? findings_of(results) : std::vector<Finding>();
  const std::vector<PairMatrix> matrices = matrices_to_show(results, findings);
  std::set<const Case*> in_matrices;
  for (const PairMatrix& matrix : matrices) {
    for (const auto& [pair, finding] : matrix.cells) in_matrices.insert(finding->item);
  }
  std::vector<const Case*> cases;
  for (const Case& item : results.plan.cases) {
    if (!in_matrices.contains(&item)) cases.push_back(&item);
  }

  ResultsTables tables;
  Footnotes footnotes;
  const Speedups speedups = find_speedups(results);
  const std::vector<LatencySweep> sweeps = latency_sweeps(results);
  for (auto first = cases.begin(); first != cases.end();) {
    const auto belongs = [&](const Case* item) {
      return item->entry == (*first)->entry && item->device == (*first)->device;
    };
    const auto end = std::find_if_not(first, cases.end(), belongs);
    tables.benchmarks.push_back(
        tabulate_benchmark(results, std::span(first, end), speedups, marks, footnotes));
    for (const auto tabulate : {tabulate_variants, tabulate_kernels}) {
      if (std::optional<BenchmarkTable> table = tabulate(results, std::span(first, end)))
        tables.benchmarks.push_back(*std::move(table));
    }
    for (const LatencySweep& sweep : sweeps) {
      if (belongs(&results.plan.cases[sweep.cases.front()])) {
        tables.benchmarks.push_back(tabulate_sweep(results, sweep));
      }
    }
    first = end;
  }
  for (const PairMatrix& matrix : matrices) {
    tables.benchmarks.push_back(tabulate_matrix(results, matrix, marks, footnotes));
  }
  tables.footnotes = footnotes.take();
  return tables;
}

}  // namespace gpubench

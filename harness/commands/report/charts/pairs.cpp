// Heat maps of cases that have a source and a destination GPU.
#include <fmt/format.h>

#include <set>

#include "commands/report/case_text.h"
#include "commands/report/charts/sections.h"
#include "commands/report/pair_matrices.h"
#include "core/text.h"

namespace gpubench::doc {
namespace {

constexpr std::size_t kMostDevices = 32;

HeatMap::Tile tile_of(const Finding& finding, double largest) {
  if (!finding.summary) {
    return {
        {std::string(name_of(finding.item->status)), finding.is_bad() ? Tone::bad : Tone::faint}};
  }
  const std::vector<std::string> words = split(matrix_figure_text(finding), ' ');
  return {.figure = {words.front()},
          .caption = {words.back()},
          .shade = matrix_figure(finding) / largest,
          .tooltip = finding.id + ": 95% CI of the time " + interval_text(*finding.summary)};
}

Figure heat_map(const Results& run, const PairMatrix& matrix) {
  std::set<int> indices;
  for (const auto& [pair, finding] : matrix.cells) indices.insert({pair.first, pair.second});
  const std::size_t devices = indices.size();
  while (indices.size() > kMostDevices) indices.erase(std::prev(indices.end()));
  const Finding& top = *matrix.largest;
  const std::string& backend = run.device_of(*top.item).backend;
  HeatMap map{.rows_title = "from sender", .columns_title = "to receiver"};
  for (const int sender : indices) {
    map.columns.push_back(std::to_string(sender));
    map.rows.push_back({fmt::format("{}:{}", backend, sender)});
    for (const int receiver : indices) {
      const auto cell = matrix.cells.find({sender, receiver});
      map.rows.back().tiles.push_back(cell == matrix.cells.end()
                                          ? HeatMap::Tile{}
                                          : tile_of(*cell->second, matrix_figure(top)));
    }
  }
  return {top.benchmark, joined({joined(matrix.settings), matrix.figure_title}), std::move(map),
          showing(indices.size(), devices, "device")};
}

}  // namespace

Section pairs_section(const Results& run, Findings findings) {
  const std::vector<PairMatrix> matrices = pair_matrices(run, findings);
  std::vector<Figure> figures;
  for (const PairMatrix& matrix : matrices) {
    if (figures.size() < kMostFigures) figures.push_back(heat_map(run, matrix));
  }
  return chart_section(
      "Device pairs", "pairs",
      "The shade grows from zero to the largest figure of each matrix. An empty cell was not "
      "asked for.",
      {std::move(figures), matrices.size()});
}

}  // namespace gpubench::doc

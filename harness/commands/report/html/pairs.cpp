// Heat maps of cases that have a source and a destination GPU.
#include <fmt/format.h>

#include <set>

#include "commands/report/case_text.h"
#include "commands/report/html/sections.h"
#include "commands/report/pair_matrices.h"
#include "document/markup.h"

namespace gpubench::html {
namespace {

constexpr std::size_t kMostDevices = 32;

std::string cell_html(const Finding* finding, double largest) {
  if (finding == nullptr) return "<td></td>";
  if (!finding->summary) {
    return element("td", name_of(finding->item->status), finding->is_bad() ? "bad" : "faint");
  }
  const std::vector<std::string> words = split(matrix_figure_text(*finding), ' ');
  return fmt::format(
      R"(<td class="heat" style="--share:{:.3f}" title="{}">{} {}</td>)",
      matrix_figure(*finding) / largest,
      escape_xml(finding->id + ": 95% CI of the time " + interval_text(*finding->summary)),
      escape_xml(words.front()), element("small", words.back()));
}

std::string heat_map(const Results& run, const PairMatrix& matrix) {
  std::set<int> indices;
  for (const auto& [pair, finding] : matrix.cells) indices.insert({pair.first, pair.second});
  const std::size_t devices = indices.size();
  while (indices.size() > kMostDevices) indices.erase(std::prev(indices.end()));
  const Finding& top = *matrix.largest;
  const std::string& backend = run.device_of(*top.item).backend;
  const auto name = [&](int index) { return escape_xml(fmt::format("{}:{}", backend, index)); };

  std::string html = fmt::format(R"(<tr><td></td><th colspan="{}">to receiver</th></tr>)"
                                 "<tr><th>from sender</th>",
                                 indices.size());
  for (const int receiver : indices) html += fmt::format(R"(<th scope="col">{}</th>)", receiver);
  for (const int sender : indices) {
    html += "</tr>\n<tr><th scope=\"row\">" + name(sender) + "</th>";
    for (const int receiver : indices) {
      const auto cell = matrix.cells.find({sender, receiver});
      html += cell_html(cell == matrix.cells.end() ? nullptr : cell->second, matrix_figure(top));
    }
  }
  return figure(top.benchmark, joined({joined(matrix.settings), matrix.figure_title}),
                wrap("div", wrap("table", wrap("tbody", html + "</tr>"), "matrix"), "scroll") +
                    cap_notice(indices.size(), devices, "devices"));
}

}  // namespace

Section pairs_section(const Results& run, Findings findings) {
  const std::vector<PairMatrix> matrices = pair_matrices(run, findings);
  std::vector<std::string> figures;
  for (const PairMatrix& matrix : matrices) {
    if (figures.size() < kMostFigures) figures.push_back(heat_map(run, matrix));
  }
  return {"pairs", "Device pairs",
          "The shade grows from zero to the largest figure of each matrix. An empty cell was not "
          "asked for.",
          figure_grid(figures, matrices.size())};
}

}  // namespace gpubench::html

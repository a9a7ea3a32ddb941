// Heat maps of cases that have a `src` and a `dst`.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/units.h"
#include "report/html/groups.h"
#include "report/html/sections.h"
#include "report/markup.h"
#include "report/results_table.h"

namespace gpubench::html {
namespace {

constexpr std::size_t kMostDevices = 32;

using Pair = std::pair<double, double>;  // The sender's index, and the receiver's.
using Matrix = std::map<Pair, const Finding*>;

Pair pair_of(const Case& item) {
  return {number_of(item, "src").value_or(-1), number_of(item, "dst").value_or(-1)};
}

// The first of a pair's cases, unless a later one was measured and that was not.
Matrix matrix_of(const Group& cases) {
  Matrix matrix;
  for (const Finding* each : cases) {
    const Finding*& cell = matrix[pair_of(*each->item)];
    if (cell == nullptr || (!cell->summary && each->summary)) cell = each;
  }
  return matrix;
}

bool repeats_a_pair(const Group& cases) {
  std::set<Pair> seen;
  return std::ranges::any_of(cases, [&](const Finding* each) {
    return each->item->status != Status::skipped && !seen.insert(pair_of(*each->item)).second;
  });
}

std::string issuer_of(const Results& run, const Finding& finding) {
  const auto [sender, receiver] = pair_of(*finding.item);
  const int index = run.device_of(*finding.item).index;
  if (index == sender) return "run on the sender";
  return index == receiver ? "run on the receiver" : "run on " + finding.device;
}

// Bandwidth, or else time; zero if it was not measured.
double figure_of(const Finding& finding) {
  return finding.summary ? finding.summary->bytes_per_s.value_or(finding.summary->value) : 0;
}

std::string cell_html(const Finding* finding, double largest) {
  if (finding == nullptr) return "<td></td>";
  if (!finding->summary) {
    return element("td", name_of(finding->item->status), finding->is_bad() ? "bad" : "faint");
  }
  const double value = figure_of(*finding);
  const std::vector<std::string> words =
      split(finding->summary->bytes_per_s ? format_rate(value, "B/s") : format_seconds(value), ' ');
  return fmt::format(
      R"(<td class="heat" style="--share:{:.3f}" title="{}">{} {}</td>)", value / largest,
      escape_xml(finding->id + ": 95% CI of the time " + interval_text(*finding->summary)),
      escape_xml(words.front()), element("small", words.back()));
}

std::string heat_map(const Results& run, const Group& cases, const std::string& issuer) {
  const Matrix matrix = matrix_of(cases);
  std::set<double> indices;
  for (const auto& [pair, finding] : matrix) indices.insert({pair.first, pair.second});
  const std::size_t devices = indices.size();
  while (indices.size() > kMostDevices) indices.erase(std::prev(indices.end()));
  const Finding& top =
      **std::ranges::max_element(cases, {}, [](const Finding* each) { return figure_of(*each); });
  const std::string& backend = run.device_of(*top.item).backend;
  const auto name = [&](double index) { return escape_xml(fmt::format("{}:{}", backend, index)); };

  std::string html = fmt::format(R"(<tr><td></td><th colspan="{}">to receiver</th></tr>)"
                                 "<tr><th>from sender</th>",
                                 indices.size());
  for (const double receiver : indices) html += fmt::format(R"(<th scope="col">{}</th>)", receiver);
  for (const double sender : indices) {
    html += "</tr>\n<tr><th scope=\"row\">" + name(sender) + "</th>";
    for (const double receiver : indices) {
      const auto cell = matrix.find({sender, receiver});
      html += cell_html(cell == matrix.end() ? nullptr : cell->second, figure_of(top));
    }
  }
  Names settings = settings_of(run, *top.item, {"src", "dst"});
  settings.push_back(issuer);
  const bool rate = top.item->work.counted_bytes() > 0;
  settings.push_back(rate ? bandwidth_title(run, *top.item) : "time of one launch");
  return figure(top.benchmark, joined(settings),
                wrap("div", wrap("table", wrap("tbody", html + "</tr>"), "matrix"), "scroll") +
                    cap_notice(indices.size(), devices, "devices"));
}

}  // namespace

Section pairs_section(const Results& run, Findings findings) {
  Group cases;
  for (const Finding& finding : findings) {
    if (finding.item == nullptr) continue;
    const auto [sender, receiver] = pair_of(*finding.item);
    if (sender >= 0 && receiver >= 0) cases.push_back(&finding);
  }
  std::vector<std::string> figures;
  std::size_t total = 0;
  const auto add = [&](const Group& group, const std::string& issuer) {
    if (std::ranges::none_of(group, [](const Finding* each) { return figure_of(*each) > 0; }))
      return;
    if (++total <= kMostFigures) figures.push_back(heat_map(run, group, issuer));
  };
  const auto key = [&](const Finding& each) {
    return joined({each.benchmark, run.device_of(*each.item).backend,
                   joined(settings_of(run, *each.item, {"src", "dst"}))},
                  "\n");
  };
  for (const Group& group : group_by(cases, key)) {
    if (!repeats_a_pair(group)) {
      add(group, "");
      continue;
    }
    for (const Group& part :
         group_by(group, [&](const Finding& each) { return issuer_of(run, each); })) {
      add(part, issuer_of(run, *part.front()));
    }
  }
  return {"pairs", "Device pairs",
          "The shade grows from zero to the largest figure of each matrix. An empty cell was not "
          "asked for.",
          figure_grid(figures, total)};
}

}  // namespace gpubench::html

// What the reader must know first: the verdict, the cases that caused it, and the comparison.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "commands/report/comparison_table.h"
#include "commands/report/html/sections.h"
#include "commands/report/results_table.h"
#include "document/html/row_chart.h"

namespace gpubench::html {
namespace {

constexpr std::size_t kMostRatios = 40;
constexpr std::size_t kRatiosToFill = 12;  // Unchanged cases are drawn only up to this many rows.
constexpr std::size_t kMostVerdictRows = 1000;

std::string tallies(const Results& run, Findings findings) {
  // Otherwise the verdict's own sentence has the counts.
  if (!run.comparison && std::ranges::none_of(findings, &Finding::is_bad)) return "";
  std::map<std::pair<TestStatus, std::string>, std::size_t> counts;
  for (const Finding& finding : findings) {
    std::string kind = finding.kind;
    if (kind.empty() && finding.change != nullptr) kind = name_of(finding.change->verdict);
    if (kind.empty() && finding.item != nullptr && finding.item->is_unverified())
      kind = "unverified";
    if (kind.empty()) kind = run.imported() ? word_for_ok(run) : "passed";
    ++counts[{finding.standing, kind}];
  }
  std::string html;
  for (const auto& [key, count] : counts) {
    html += wrap(
        "li", element("b", std::to_string(count), key.first <= TestStatus::failure ? "bad" : "") +
                  " " + element("span", key.second));
  }
  return wrap("ul", html, "tallies");
}

Row ratio_row(const Results& run, const CaseComparison& change, double ratio) {
  Row row{.label = run.plan.devices.size() > 1 ? change.id + " on " + change.device : change.id,
          .value = ratio - 1,
          .figure = verdict_cell(change)};
  row.figure.text =
      change_text(change) + " " + (change.unresolved ? "unresolved" : row.figure.text);
  if (change.verdict == Change::unchanged && !change.unresolved) row.figure.tone = Tone::faint;
  if (change.ci_low && change.ci_high) row.interval = {*change.ci_low - 1, *change.ci_high - 1};
  if (change.threshold) row.band = {(1 / (1 + *change.threshold)) - 1, *change.threshold};
  return row;
}

std::string ratio_chart(const Results& run, const Comparison& comparison) {
  std::vector<Row> rows;
  std::size_t total = 0;
  for (const CaseComparison& change : comparison.cases) {
    if (!change.ratio) continue;
    ++total;
    if (rows.size() < (change.verdict == Change::unchanged ? kRatiosToFill : kMostRatios)) {
      rows.push_back(ratio_row(run, change, *change.ratio));
    }
  }
  if (rows.empty()) return "";
  Interval range{-0.01, 0.01};
  for (const Row& row : rows) {
    const Interval reach = row.interval.value_or(Interval{row.value, row.value});
    const Interval band = row.band.value_or(Interval{});
    // One very wide interval must not flatten every other row.
    constexpr double kFurthest = 0.2;
    range = {std::min({range.low, band.low, std::max(reach.low, row.value - kFurthest)}),
             std::max({range.high, band.high, std::min(reach.high, row.value + kFurthest)})};
  }
  const Scale scale = linear_scale(range.low, range.high,
                                   [](double share) { return fmt::format("{:+g}%", 100 * share); });
  return figure("Change in time", "Faster to the left, slower to the right",
                row_chart(rows, scale, 0)) +
         cap_notice(rows.size(), total, "ratios", "worst");
}

}  // namespace

std::string verdict_banner(const Results& run, Findings findings) {
  const RunVerdict verdict = verdict_of(run);
  std::vector<std::string> notes;
  for (const std::string& note : notes_of(run)) notes.push_back(element("span", note));
  const std::string facts =
      joined({"gpubench", run.plan.name, run.context.host, run.context.date}, " \u00b7 ");
  return wrap("header",
              element("p", facts, "faint") + element("h1", verdict.headline) +
                  element("p", verdict.detail, "detail") + tallies(run, findings) +
                  list(notes, "notes", "notes"),
              fmt::format("is-{}", class_of(verdict.tone)));
}

Section problems_section(const Results& run, Findings findings) {
  std::vector<std::string> items;
  for (const Finding* finding : worst_first(findings)) {
    std::string html = element("span", finding->kind, "badge") + " " +
                       wrap("b", name_html(label_of(run, *finding))) + element("p", finding->why);
    if (finding->change != nullptr && !finding->change->rerun.empty()) {
      html += element("pre", finding->change->rerun);
    }
    items.push_back(std::move(html));
  }
  return {"problems", "Problems", "", list(items, "problems", "problems")};
}

Section comparison_section(const Results& run) {
  if (!run.comparison) return {};
  const auto [notable, unchanged] = split_comparison(*run.comparison);
  return {
      "comparison", "Comparison",
      "A line is the 95% interval of that case alone, and has no cap where it leaves the chart. "
      "The band is the threshold. Verdicts allow for the number of cases, so they take more "
      "evidence than one interval.",
      ratio_chart(run, *run.comparison) + table(notable, kMostVerdictRows) +
          folded(counted(unchanged.rows.size(), "unchanged case"),
                 table(unchanged, kMostVerdictRows))};
}

}  // namespace gpubench::html

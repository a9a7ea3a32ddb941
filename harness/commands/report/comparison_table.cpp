#include "commands/report/comparison_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/units.h"

namespace gpubench {
namespace {

std::string seconds_text(std::optional<double> seconds) {
  return seconds ? format_seconds(*seconds) : "";
}

std::string remarks_on(const CaseComparison& item) {
  std::string text = item.reason;
  for (const Note& note : item.notes) text += (text.empty() ? "" : "; ") + note.message;
  return text;
}

Table tabulate(const std::vector<CaseComparison>& cases) {
  const bool one_device = std::ranges::all_of(
      cases, [&](const CaseComparison& item) { return item.device == cases.front().device; });
  Table table{.columns = {{"case"},
                          {"device"},
                          {"base", true},
                          {"new", true},
                          {"change", true},
                          {"95% CI", true},
                          {"verdict"},
                          {"remarks"}}};
  table.rows.reserve(cases.size());
  for (const CaseComparison& item : cases) {
    table.rows.push_back({{item.id},
                          {one_device ? "" : item.device},
                          {seconds_text(item.base_seconds)},
                          {seconds_text(item.new_seconds)},
                          {change_text(item), Tone::strong},
                          {change_interval_text(item)},
                          verdict_cell(item),
                          {remarks_on(item), Tone::faint}});
  }
  return table;
}

}  // namespace

std::string change_text(const CaseComparison& item) {
  return item.ratio ? format_change(*item.ratio) : "";
}

std::string change_interval_text(const CaseComparison& item) {
  if (!item.ci_low || !item.ci_high) return item.ratio ? "unknown" : "";
  return fmt::format("{:+.1f}% to {:+.1f}%", std::floor(1000 * (*item.ci_low - 1)) / 10,
                     std::ceil(1000 * (*item.ci_high - 1)) / 10);
}

Tone tone_of(Change verdict) {
  if (verdict <= Change::incomparable) return Tone::bad;
  return verdict <= Change::added ? Tone::doubtful : Tone::good;
}

Cell verdict_cell(const CaseComparison& item) {
  const std::string name(name_of(item.verdict));
  if (item.unresolved) return {name + ", unresolved", Tone::bad};
  return {name, tone_of(item.verdict)};
}

std::string describe_baseline(const BaselineRun& run) {
  std::string text = run.file;
  for (const std::string& fact : {run.date, run.host}) text += fact.empty() ? "" : ", " + fact;
  return text;
}

ComparisonTables split_comparison(const Comparison& comparison) {
  Table all = tabulate(comparison.cases);
  ComparisonTables tables{{all.columns}, {all.columns}};
  for (std::size_t i = 0; i < all.rows.size(); ++i) {
    const CaseComparison& item = comparison.cases[i];
    const bool quiet = item.verdict == Change::unchanged && !item.unresolved && item.notes.empty();
    (quiet ? tables.unchanged : tables.notable).rows.push_back(std::move(all.rows[i]));
  }
  return tables;
}

void write_comparison_table(std::ostream& out, const Painter& paint, const Comparison& comparison) {
  for (const BaselineRun& run : comparison.baseline) {
    out << paint("Baseline: " + describe_baseline(run)) << '\n';
  }
  out << '\n';
  const Table table = tabulate(comparison.cases);
  write_table(out, paint, table.columns, table.rows);
  out << '\n';
  for (const Note& note : comparison.notes) out << paint("Note: " + note.message) << '\n';
  out << paint(comparison.summary, comparison.status == ExitStatus::passed ? Tone::good : Tone::bad)
      << '\n';
}

}  // namespace gpubench

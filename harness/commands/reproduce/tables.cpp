#include <fmt/format.h>

#include <algorithm>

#include "commands/reproduce/layout.h"
#include "core/text.h"
#include "core/units.h"
#include "document/grid.h"

namespace gpubench::reproduce {
namespace {

// Beyond this many cells, a matrix is shown as a grid.
constexpr std::size_t kMostRows = 8;

// "55.28" and "GB/s".
std::vector<std::string> number_and_unit(const Claim& claim, double value) {
  return split(format_figure(claim.quantity, value), ' ');
}

std::string corner(const char* what, const Claim& claim) {
  return fmt::format("{}, {}", what, number_and_unit(claim, claim.value).back());
}

Cell grid_cell(const Claim& claim, const std::optional<Figure>& figure, bool falls_short) {
  if (!figure) return {"not run", Tone::doubtful};
  return {(falls_short ? "!" : "") + number_and_unit(claim, figure->value).front(),
          falls_short ? Tone::bad : Tone::plain};
}

std::string published_text(const Claim& claim, Target target) {
  constexpr double kWorthShowing = 0.01;
  std::string text = format_figure(claim.quantity, target.value);
  if (target.value > 0 && target.rounding > kWorthShowing * target.value) {
    text += fmt::format(" (rounded by {:.2g}%)", 100 * target.rounding / target.value);
  }
  return text;
}

Cell verdict_cell(const Check& check, const JudgedFigure& judged) {
  const std::string noise = judged.within_noise ? ", within noise" : "";
  if (check.publication->kind == Kind::peak) {
    const double ratio = judged.figure.value / judged.target.value;
    return {fmt::format("{:.0f}% of the peak", 100 * (is_rate(check.first()) ? ratio : 1 / ratio)),
            judged.verdict == ClaimVerdict::exceeds ? Tone::doubtful : Tone::plain};
  }
  return {std::string(name_of(judged.verdict)) + noise,
          judged.verdict == ClaimVerdict::falls_short ? Tone::bad : Tone::good};
}

// Of the difference. Two unlike rounds give ends that are orders of magnitude apart.
std::string interval_text(const JudgedFigure& judged) {
  constexpr double kWidest = 10;
  const std::optional<Interval>& interval = judged.figure.interval;
  if (!interval || !judged.difference()) return "";
  if (interval->high > kWidest * interval->low) return "very wide";
  return fmt::format("{} to {}", format_change(interval->low / judged.target.value),
                     format_change(interval->high / judged.target.value));
}

struct Row {
  std::string label;
  std::string published;
  std::string printed;
  std::string counting;
  std::string measured;
  std::string share_of_peak;
  std::string difference;
  std::string interval;
  Cell verdict;
};

// A table leaves out the columns that are empty.
Table table_of(std::span<const Row> rows) {
  Table table{.columns = {{"claim"},
                          {"published", true},
                          {"as printed", true},
                          {"bytes"},
                          {"measured", true},
                          {"of its peak", true},
                          {"difference", true},
                          {"95% interval", true},
                          {"verdict"}}};
  const bool counted_alike = std::ranges::all_of(
      rows, [&](const Row& row) { return row.counting == rows.front().counting; });
  for (const Row& row : rows) {
    table.rows.push_back({{row.label},
                          {row.published},
                          {row.printed, Tone::faint},
                          {counted_alike ? "" : row.counting},
                          {row.measured},
                          {row.share_of_peak},
                          {row.difference},
                          {row.interval, Tone::faint},
                          row.verdict});
  }
  return table;
}

Row published_row(const Check& check, std::string label, Target target) {
  if (check.publication->kind != Kind::measurement) target.rounding = 0;
  return {.label = std::move(label),
          .published = published_text(check.first(), target),
          .counting = counting_text(check.first())};
}

Row judged_row(const Check& check, std::string label, const JudgedFigure& judged) {
  Row row = published_row(check, std::move(label), judged.target);
  row.measured = format_figure(check.first().quantity, judged.figure.value);
  row.verdict = verdict_cell(check, judged);
  if (check.publication->kind == Kind::peak) return row;
  if (const std::optional<double> share = judged.figure.share_of_peak) {
    row.share_of_peak = fmt::format("{:.0f}%", 100 * *share);
  }
  if (judged.difference())
    row.difference = format_change(judged.figure.value / judged.target.value);
  row.interval = interval_text(judged);
  return row;
}

void add_rows(std::vector<Row>& rows, const Check& check, const Judgement* judgement) {
  Row row = judgement != nullptr && judgement->typical
                ? judged_row(check, check.label, *judgement->typical)
                : published_row(check, check.label, typical_of(check));
  if (judgement == nullptr) {
    // A dry run is for seeing that the report was read rightly.
    const std::string& printed = check.first().printed;
    if (check.claims.size() == 1 && printed != row.published) row.printed = printed;
  } else if (judgement->verdict == ClaimVerdict::not_run) {
    row.verdict = {"not_run", Tone::doubtful};
  }
  rows.push_back(std::move(row));
  if (judgement == nullptr || !judgement->slowest) return;
  const std::string theirs = check.claims.size() > 1 ? slowest_of(check).label + " there, " : "";
  rows.push_back(judged_row(check,
                            fmt::format("  slowest: {}{} here", theirs, judgement->slowest_place),
                            *judgement->slowest));
}

Table published_grid(std::span<const Check> checks) {
  std::vector<const Claim*> claims;
  for (const Check& check : checks)
    claims.insert(claims.end(), check.claims.begin(), check.claims.end());
  std::ranges::sort(claims);  // As the report has them.
  Grid grid(corner("published", *claims.front()));
  for (const Claim* claim : claims) {
    const MatrixCell cell = claim->cell.value_or(MatrixCell{});
    grid.set(cell.row, cell.column, {number_and_unit(*claim, claim->value).front()});
  }
  return std::move(grid).take();
}

Table measured_grid(std::span<const Check> checks, std::span<const Judgement> judgements) {
  Grid grid(corner("measured", checks.front().first()));
  for (std::size_t i = 0; i < checks.size(); ++i) {
    const Claim& claim = checks[i].first();
    const MatrixCell cell = claim.cell.value_or(MatrixCell{});
    const std::optional<JudgedFigure>& typical = judgements[i].typical;
    grid.set(cell.row, cell.column,
             grid_cell(claim, typical ? std::optional(typical->figure) : std::nullopt,
                       judgements[i].verdict == ClaimVerdict::falls_short));
  }
  return std::move(grid).take();
}

Table places_grid(const Check& check, const Judgement& judgement) {
  Grid grid(corner("here", check.first()));
  for (const ClaimPlace& place : judgement.places) {
    grid.set(place.from.empty() ? check.label : place.from + " to", place.to,
             grid_cell(check.first(), place.figure, place.falls_short));
  }
  return std::move(grid).take();
}

void add_not_run(Section& section, std::span<const Check> checks,
                 const std::map<std::string, std::vector<std::string>>& labels) {
  std::size_t shown = 0;
  for (const auto& [reason, names] : labels) {
    if (++shown > kMostRows) break;
    const bool of_all = names.size() == checks.size() && names.front() == checks.front().label;
    section.add("not run", of_all ? reason : fmt::format("{}: {}", some_of(names), reason),
                Tone::doubtful);
  }
  if (labels.size() > kMostRows) {
    section.add("not run",
                fmt::format("the rest for {}, which JSON and CSV have",
                            counted(labels.size() - kMostRows, "more reason")),
                Tone::doubtful);
  }
}

void add_reasons(Section& section, std::span<const Check> checks,
                 std::span<const Judgement> judgements) {
  std::map<std::string, std::vector<std::string>> labels;
  for (std::size_t i = 0; i < checks.size(); ++i) {
    const Check& check = checks[i];
    if (check.terms.empty()) labels[check.first().why_not_rerun].push_back(check.label);
    if (check.terms.empty() || judgements.empty()) continue;
    const Judgement& judgement = judgements[i];
    if (judgement.verdict == ClaimVerdict::falls_short) {
      section.add("short", judgement.reason, Tone::bad);
    } else if (judgement.verdict != ClaimVerdict::not_run) {
      section.add("differs", judgement.reason, Tone::doubtful);
    }
    if (judgement.places.empty()) labels[judgement.reason].push_back(check.label);
    for (const ClaimPlace& place : judgement.places) {
      if (place.figure) continue;
      labels[place.why_not].push_back(judgement.places.size() == 1 ? check.label : place.name());
    }
  }
  add_not_run(section, checks, labels);
}

}  // namespace

std::string some_of(std::vector<std::string> names) {
  constexpr std::size_t kMostNames = 4;
  if (names.size() <= kMostNames) return joined(names);
  const std::size_t more = names.size() - (kMostNames - 1);
  names.resize(kMostNames - 1);
  return fmt::format("{} and {} more", joined(names), more);
}

std::string counting_text(const Claim& claim) {
  if (claim.bytes_convention.empty()) return "";
  if (claim.bytes_convention == "bus") return "bus bandwidth";
  return claim.bytes_convention == "payload" ? "payload (once)" : "read+write";
}

void add_figures(Section& section, std::span<const Check> checks,
                 std::span<const Judgement> judgements) {
  const bool matrix =
      std::ranges::all_of(checks, [](const Check& each) { return each.first().cell.has_value(); });
  const bool pooled =
      std::ranges::any_of(checks, [](const Check& each) { return each.claims.size() > 1; });
  const bool cell_grid = matrix && !pooled && checks.size() > kMostRows;
  if (matrix && (cell_grid || (pooled && judgements.empty()))) {
    section.add(published_grid(checks));
  }
  if (cell_grid && !judgements.empty()) section.add(measured_grid(checks, judgements));

  std::vector<Row> rows;
  for (std::size_t i = 0; i < checks.size(); ++i) {
    const Judgement* judgement = judgements.empty() ? nullptr : &judgements[i];
    const bool is_short = judgement != nullptr && judgement->verdict == ClaimVerdict::falls_short;
    const bool in_grid = cell_grid || (matrix && pooled && checks[i].terms.empty());
    if (!in_grid || (is_short && rows.size() < kMostRows)) {
      add_rows(rows, checks[i], judgement);
    }
  }
  if (!rows.empty()) section.add(table_of(rows));
  for (std::size_t i = 0; i < judgements.size(); ++i) {
    if (judgements[i].slowest) section.add(places_grid(checks[i], judgements[i]));
  }
  add_reasons(section, checks, judgements);
}

}  // namespace gpubench::reproduce

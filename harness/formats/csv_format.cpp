#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/legible.h"
#include "formats/formats.h"
#include "results/figures.h"
#include "results/imported.h"
#include "workload/roles.h"

namespace gpubench {
namespace {

constexpr std::string_view kColumns =
    "id,benchmark,workload,status,reason,host,date,device,device_name,driver,timer,cache,verified,"
    "requested_dtype,median_s,mean_s,min_s,max_s,ci_low_s,ci_high_s,samples,rounds,bytes_per_s,"
    "bytes_convention,flop_per_s,share_of_peak,warnings";

// The only letters of a number, a date or a time: "1e5", "3 PM", "Jan-1", "MARCH1".
bool may_accompany_digits(const std::string& letters) {
  constexpr auto kMonths = names("january", "february", "march", "april", "may", "june", "july",
                                 "august", "september", "october", "november", "december");
  return letters.empty() || letters == "e" || letters == "am" || letters == "pm" ||
         (letters.size() >= 3 && std::ranges::any_of(kMonths, [&](std::string_view month) {
            return month.starts_with(letters);
          }));
}

// A spreadsheet would run it as a formula, or turn it into a number, a date or a truth value.
bool needs_guard(std::string_view text) {
  constexpr std::size_t kLongestValue = 40;
  const std::string_view visible = trim(text);
  if (text.starts_with('\'')) return true;
  if (visible.find_first_of("=+-@") == 0) return true;
  if (visible.size() > kLongestValue) return false;
  std::string letters = to_lower(visible);
  if (letters == "true" || letters == "false") return true;
  std::erase_if(letters, [](char c) {
    return std::string_view("0123456789.,:/%+-$() ").find(c) != std::string_view::npos;
  });
  return visible.find_first_of("0123456789") != std::string_view::npos &&
         may_accompany_digits(letters);
}

class Row {
 public:
  Row& text(std::string_view value) { return plain(csv_field(value)); }
  Row& number(std::optional<double> value) {
    return plain(value && std::isfinite(*value) ? fmt::to_string(*value) : "");
  }
  Row& plain(std::string_view value) {
    line_.append(value).append(1, ',');
    return *this;
  }
  Row& blanks(std::size_t count) {
    line_.append(count, ',');
    return *this;
  }
  void write(std::ostream& out) {
    line_.back() = '\n';
    out << line_;
    line_.clear();
  }

 private:
  std::string line_;
};

std::string requested_dtype(const Case& item) {
  const Params::Entry* dtype = find_param(item, ParamRole::dtype);
  if (dtype == nullptr) return "";
  const auto changed = std::ranges::find(item.substitutions, dtype->first, &Substitution::param);
  return changed != item.substitutions.end() ? changed->requested : to_text(dtype->second);
}

std::string warnings_of(const Results& results, const Case& item) {
  std::vector<std::string> parts;
  parts.reserve(item.substitutions.size() + item.warnings.size());
  for (const Substitution& change : item.substitutions) {
    parts.push_back(fmt::format("substituted: {} {} -> {}, since {}", change.param,
                                change.requested, change.used, change.reason));
  }
  for (const Note& note : item.warnings) parts.push_back(note.code.text() + ": " + note.message);
  if (item.measure.statistic != Statistic::median) {
    parts.push_back(fmt::format("statistic: the {} are of the {}",
                                results.imported() ? "rates" : "interval and the rates",
                                name_of(item.measure.statistic)));
  }
  if (results.imported()) parts.push_back("imported: " + imported_caveat(results));
  return fmt::to_string(fmt::join(parts, " | "));
}

void add_figures(Row& row, const Results& results, const CaseFigures& figures) {
  const Case& item = *figures.item;
  constexpr std::size_t kFigureColumns = 12;
  const std::optional<Summary>& summary = figures.summary;
  if (!summary) {
    row.blanks(kFigureColumns);
    return;
  }
  for (const auto figure : {&Summary::median, &Summary::mean, &Summary::min, &Summary::max}) {
    row.number(known_figure(*summary, item.measure.statistic, figure));
  }
  summary->interval ? row.number(summary->interval->low).number(summary->interval->high)
                    : row.blanks(2);
  row.plain(std::to_string(summary->samples))
      .plain(std::to_string(figures.measurement->rounds.size()))
      .number(figures.value(metrics::kBandwidth))
      .plain(knows_method(results) ? name_of(item.work.convention) : "")
      .number(figures.value(metrics::kCompute))
      .number(figures.value(metrics::kShareOfPeak));
}

void add_param(Row& row, const Value* value) {
  if (value == nullptr) {
    row.blanks(1);
  } else if (const auto* text = std::get_if<std::string>(value)) {
    row.text(*text);
  } else {
    row.plain(to_text(*value));
  }
}

void add_fixed_columns(Row& row, const Results& results, std::size_t index,
                       const CaseFigures& figures) {
  const Case& item = *figures.item;
  const DeviceInfo& device = results.device_of(item);
  row.text(item.id).text(item.benchmark).text(item.workload).plain(name_of(item.status));
  row.text(item.reason ? item.reason->message : "");
  row.text(results.context.host).text(results.context.date);
  row.text(device.id).text(device.name).text(device.driver);
  knows_method(results) ? row.plain(name_of(item.measure.timer)).plain(name_of(item.measure.cache))
                        : row.blanks(2);
  row.plain(results.is_verified(index) ? "true" : "false").text(requested_dtype(item));
  add_figures(row, results, figures);
  row.text(warnings_of(results, item));
}

void add_metric(Row& row, const Metric& metric, const CaseFigures& figures) {
  if (metric != metrics::kSpeedup) {
    row.number(figures.value(metric));
    return;
  }
  figures.speedup ? row.text(figures.speedup->over->id).number(figures.speedup->ratio)
                  : row.blanks(2);
  const std::optional<Interval> interval = figures.interval(metric);
  interval ? row.number(interval->low).number(interval->high) : row.blanks(2);
}

// The metrics that every workload has are among the fixed columns.
void add_metrics_in_use(std::set<std::string_view>& keys, const Results& results,
                        std::size_t index) {
  const Case& item = results.plan.cases[index];
  if (item.work.by_vendor_library || item.variant) keys.insert(metrics::kSpeedup.key);
  for (const Round& round : results.measurement_of(index).rounds) {
    if (round.host_seconds) keys.insert(metrics::kHostTime.key);
    if (round.first_call_seconds) keys.insert(metrics::kFirstCall.key);
  }
  if (!item.schema) return;
  // A case of no known workload has every workload's metrics, so only those with a value count.
  const bool is_known = !item.schema->name.empty();
  const CaseFigures figures = is_known ? CaseFigures{} : figures_of(results, index, {});
  for (const Metric& metric : item.schema->metrics) {
    if (metric != metrics::kSpeedup && (is_known || figures.value(metric))) keys.insert(metric.key);
  }
}

struct OpenColumns {
  std::set<std::string_view> params;
  std::set<std::string> counters;
  std::vector<const Metric*> metrics;
  bool files = false;
};

OpenColumns open_columns_of(std::span<const Results> runs) {
  OpenColumns columns;
  std::set<std::string_view> in_use;
  for (const Results& results : runs) {
    for (std::size_t index = 0; index < results.plan.cases.size(); ++index) {
      for (const auto& [name, value] : results.plan.cases[index].params)
        columns.params.insert(name);
      add_metrics_in_use(in_use, results, index);
    }
    for (const Measurement& measurement : results.measurements) {
      for (const auto& [name, value] : measurement.counters) columns.counters.insert(name);
    }
  }
  for (const Metric* metric : known_metrics(runs)) {
    if (in_use.contains(metric->key)) columns.metrics.push_back(metric);
  }
  // nvbench records no host or date to tell its runs apart by.
  columns.files = runs.size() > 1 && std::ranges::any_of(runs, [](const Results& run) {
                    return run.context.date.empty();
                  });
  return columns;
}

void add_open_headings(Row& row, const OpenColumns& columns) {
  for (const std::string_view name : columns.params) row.text(fmt::format("param_{}", name));
  for (const std::string& name : columns.counters) row.text("counter_" + name);
  for (const Metric* metric : columns.metrics) {
    *metric == metrics::kSpeedup ? row.plain("speedup_over,speedup,speedup_ci_low,speedup_ci_high")
                                 : row.text(metric->key);
  }
  if (columns.files) row.plain("file");
}

void add_open_columns(Row& row, const OpenColumns& columns, const Results& results,
                      const CaseFigures& figures) {
  const Params& used = figures.item->params;
  for (const std::string_view name : columns.params) add_param(row, used.find(name));
  const Counters& counts = figures.measurement->counters;
  for (const std::string& name : columns.counters) {
    counts.contains(name) ? row.number(counts.at(name)) : row.blanks(1);
  }
  for (const Metric* metric : columns.metrics) add_metric(row, *metric, figures);
  if (columns.files) row.text(results.file);
}

}  // namespace

std::string csv_field(std::string_view text) {
  const std::string shown = legible(text);
  const bool quoted = shown.find_first_of(",;\"") != std::string::npos;
  std::string field = quoted ? "\"" : "";
  if (needs_guard(shown)) field += '\'';
  for (const char c : shown) field.append(c == '"' ? 2 : 1, c);
  if (quoted) field += '"';
  return field;
}

void write_csv(std::ostream& out, const Results& results) {
  write_csv(out, std::span(&results, 1));
}

void write_csv(std::ostream& out, std::span<const Results> runs) {
  const OpenColumns columns = open_columns_of(runs);
  Row row;
  row.plain(kColumns);
  add_open_headings(row, columns);
  row.write(out);
  for (const Results& results : runs) {
    const Speedups speedups = find_speedups(results);
    for (std::size_t index = 0; index < results.plan.cases.size(); ++index) {
      const CaseFigures figures = figures_of(results, index, speedups);
      add_fixed_columns(row, results, index, figures);
      add_open_columns(row, columns, results, figures);
      row.write(out);
    }
  }
}

void write_comparison_csv(std::ostream& out, const Comparison& comparison) {
  Row row;
  row.plain(
         "id,device,verdict,base_s,new_s,ratio,ci_low,ci_high,threshold,detectable,rounds_needed,"
         "reason,notes")
      .write(out);
  for (const CaseComparison& item : comparison.cases) {
    std::vector<std::string> notes;
    notes.reserve(item.notes.size());
    for (const Note& note : item.notes) notes.push_back(note.code.text() + ": " + note.message);
    row.text(item.id).text(item.device).plain(name_of(item.verdict));
    row.number(item.base_seconds).number(item.new_seconds).number(item.ratio);
    row.number(item.ci_low).number(item.ci_high).number(item.threshold).number(item.detectable);
    row.number(item.rounds_needed).text(item.reason).text(fmt::to_string(fmt::join(notes, " | ")));
    row.write(out);
  }
}

}  // namespace gpubench

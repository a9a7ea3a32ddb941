#include "commands/report/results_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <map>
#include <set>

#include "commands/report/levels_table.h"
#include "commands/report/pair_matrices.h"
#include "core/units.h"
#include "document/grid.h"
#include "results/expectations.h"
#include "results/imported.h"
#include "results/lookups.h"
#include "results/shards.h"
#include "results/speedups.h"
#include "suite/plan.h"

namespace gpubench {
namespace {

using Cases = std::span<const Case* const>;

// Each distinct text is given once, however many rows point to it.
class Footnotes {
 public:
  std::string mark(const std::string& text) {
    const auto [entry, fresh] = numbers_.try_emplace(text, texts_.size() + 1);
    if (fresh) texts_.push_back(text);
    return fmt::format("[{}]", entry->second);
  }

  std::vector<std::string> take() { return std::move(texts_); }

 private:
  std::map<std::string, std::size_t> numbers_;
  std::vector<std::string> texts_;
};

// Shared by every case, or not; a table shows the first kind in its heading.
struct Facet {
  std::string name;
  std::function<std::string(const Case&)> text;
};

// With the word that `auto` became, and a size in units where it is relative or a long number.
std::string resolved_text(const Case& item, std::string_view name) {
  std::string text = param_text(item, name);
  if (const auto* chosen = std::get_if<std::string>(item.params.find(name));
      chosen != nullptr && text == kAuto && *chosen != kAuto) {
    return text + " (" + *chosen + ")";
  }
  const auto* bytes = std::get_if<std::int64_t>(item.params.find(name));
  if (bytes == nullptr) return text;
  if ((name == "bytes" || name == "threads") && (text.empty() || text == kAuto || text == "all")) {
    const std::string value =
        name == "bytes" ? format_bytes(static_cast<double>(*bytes)) : std::to_string(*bytes);
    return text.empty() ? value : text + " (" + value + ")";
  }
  const bool relative = text.ends_with("llc") || text.ends_with("memory");
  const bool long_number = name == "bytes" && *bytes >= 10'000 && text == std::to_string(*bytes);
  if (relative || long_number) text += " (" + format_bytes(static_cast<double>(*bytes)) + ")";
  return text;
}

std::vector<Facet> facets_of(const Results& results, Cases cases) {
  std::set<std::string_view> names;
  for (const Case* item : cases) {
    for (const auto& [name, value] : item->requested) names.insert(name);
    for (const Substitution& change : item->substitutions) names.insert(change.param);
    names.insert(item->tunable.begin(), item->tunable.end());
    // A figure means little without these, and their defaults differ from case to case.
    for (const char* name : {"bytes", "threads"}) {
      if (item->status == Status::ok && item->params.has(name)) names.insert(name);
    }
  }
  std::vector<Facet> facets;
  facets.reserve(names.size());
  for (const std::string_view name : names) {
    facets.push_back(
        {std::string(name), [=](const Case& item) { return resolved_text(item, name); }});
  }
  if (!knows_method(results)) return facets;
  const auto setting = [&](const char* name, auto member) {
    facets.push_back({name, [=](const Case& item) {
                        return std::string(item.status == Status::ok ? name_of(item.measure.*member)
                                                                     : "");
                      }});
  };
  setting("cache", &MeasureSettings::cache);
  setting("timer", &MeasureSettings::timer);
  if (std::ranges::any_of(
          cases, [](const Case* item) { return item->measure.launch == LaunchMode::graph; })) {
    setting("launch", &MeasureSettings::launch);
  }
  if (std::ranges::any_of(cases, &Case::concurrent)) {
    facets.push_back({"concurrent", [](const Case& item) { return to_text(item.concurrent); }});
  }
  return facets;
}

// Cases that did not run have no settings to differ in.
std::optional<std::string> common_text(const Facet& facet, Cases cases) {
  std::optional<std::string> common;
  for (const Case* item : cases) {
    const std::string text = facet.text(*item);
    if (text.empty() && item->status != Status::ok && !item->params.has(facet.name)) continue;
    if (common && *common != text) return std::nullopt;
    common = text;
  }
  return common.value_or("");
}

// How far the interval reaches from the value, as a share of it.
double relative_reach(const Summary& summary) {
  if (!summary.interval) return std::numeric_limits<double>::infinity();
  return std::max(summary.value - summary.interval->low, summary.interval->high - summary.value) /
         summary.value;
}

// Another tool's data gives no interval that covers the variation between runs.
std::string deviation_text(const Summary& summary) {
  if (!summary.spread_within) return "unknown";
  return fmt::format("{:.2f}% of {}", 100 * *summary.spread_within, summary.samples);
}

Cell speedup_cell(const Results& results, const Speedups& speedups, std::size_t index) {
  if (!speedups.contains(index)) return {};
  const auto& [over, ratio, interval] = speedups.at(index);
  // Outwards, so that it never claims more than is known.
  const std::string bounds =
      interval ? fmt::format("{:.2f} to {:.2f}", std::floor(100 * interval->low) / 100,
                             std::ceil(100 * interval->high) / 100)
               : "interval unknown";
  return {fmt::format("{:.2f}x {} ({})", ratio, library_of(results.plan.cases[over]), bounds)};
}

std::vector<Cell> figure_cells(const Results& results, std::size_t index) {
  const std::optional<Summary> summary = summarize(results, index);
  if (!summary) return std::vector<Cell>(11);
  const auto rate = [](std::optional<double> value, std::string_view unit) {
    return value ? format_rate(*value, unit) : "";
  };
  const Work& work = results.plan.cases[index].work;
  const std::string counting = convention_text(results, work);
  const Summary shown = as_shown(*summary, work);
  const double percent = 100 * summary->share_of_peak.value_or(0);
  const std::string share =
      percent > 0 ? fmt::format("{:.{}f}%", percent, percent < 0.1 ? 3 : 1) : "";
  // Beside a share of the arithmetic's peak, a bandwidth would seem to be what it is a share of.
  const std::string bandwidth = work.steps > 0 ? "" : rate(summary->bytes_per_s, "B/s");
  const LookupFigures lookups = lookup_figures(results.measurement_of(index), *summary);
  return {{format_seconds(shown.value), Tone::strong},
          {results.imported() ? deviation_text(shown) : interval_text(shown)},
          {cycles_text(summary->cycles_per_load)},
          {summary->seconds_per_step ? format_seconds(*summary->seconds_per_step) : ""},
          {rate(lookups.per_second, "/s")},
          {lookups.hit_rate ? fmt::format("{:.1f}%", 100 * *lookups.hit_rate) : ""},
          {lookups.host_bytes ? format_bytes(std::round(*lookups.host_bytes)) : ""},
          {bandwidth},
          {bandwidth.empty() ? "" : counting, Tone::faint},
          {rate(summary->flop_per_s, "FLOP/s")},
          {share}};
}

// Adds to the cell whether the case did as expected, and gives what there is to say of that.
std::vector<std::string> judge_expectations(Cell& cell, const Case& item,
                                            std::span<const Round> rounds) {
  std::vector<std::string> messages;
  if (item.expectations.empty() || rounds.empty()) return messages;
  const std::optional<Summary> summary = summarize(item, rounds);
  std::set<Fulfilment> verdicts;
  for (const Expectation& expectation : item.expectations) {
    ExpectationResult result = judge_expectation(expectation, item, summary);
    verdicts.insert(result.verdict);
    messages.push_back(std::move(result.message));
  }
  if (verdicts.contains(Fulfilment::missed)) {
    cell = {cell.text + ", MISSED expectation", Tone::bad};
  } else if (verdicts.contains(Fulfilment::not_judged)) {
    cell = {cell.text + ", expectation not judged", Tone::bad};
  } else if (!verdicts.empty()) {
    cell.text += ", as expected";
  }
  return messages;
}

Cell status_cell(const Results& results, std::size_t index, Marks wanted, Footnotes& footnotes) {
  const Case& item = results.plan.cases[index];
  Cell cell{word_for_ok(results), results.imported() ? Tone::plain : Tone::good};
  if (item.is_unverified())
    cell = {results.only_planned() ? "planned, unverified" : "unverified", Tone::doubtful};
  if (item.status == Status::skipped) cell = {"skipped", Tone::doubtful};
  if (item.status == Status::failed) cell = {"FAILED", Tone::bad};
  if (!item.substitutions.empty()) cell.text += ", substituted";
  const std::vector<std::string> expected =
      judge_expectations(cell, item, results.measurement_of(index).rounds);
  if (wanted == Marks::none) {
    if (!item.warnings.empty()) cell.text += ", " + counted(item.warnings.size(), "warning");
    return cell;
  }
  std::string marks;
  if (item.reason) marks += footnotes.mark(item.reason->message);
  for (const Substitution& change : item.substitutions) {
    marks += footnotes.mark(describe_substitution(change));
  }
  if (item.same_as) marks += footnotes.mark("the same work as another row, so it is measured once");
  for (const Note& warning : item.warnings) marks += footnotes.mark(warning.message);
  if (!marks.empty() && cell.tone == Tone::good) cell.tone = Tone::doubtful;
  for (const std::string& message : expected) marks += footnotes.mark(message);
  if (!marks.empty()) cell.text += " " + marks;
  return cell;
}

std::size_t index_of(const Results& results, const Case& item) {
  return static_cast<std::size_t>(&item - results.plan.cases.data());
}

BenchmarkTable tabulate_benchmark(const Results& results, Cases cases, const Speedups& speedups,
                                  Marks marks, Footnotes& footnotes) {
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
  const bool per_load =
      std::ranges::any_of(cases, [](const Case* item) { return item->work.loads > 0; });
  // A plan's would all be empty, and take a fifth of a large one's memory.
  const bool has_figures = !results.only_planned();
  if (has_figures) {
    columns.insert(
        columns.end(),
        {{fmt::format("{}{}", name_of(first.measure.statistic), per_load ? " load" : ""), true},
         {results.imported() ? "deviation" : "95% CI", true},
         {"cycles", true},
         {"per step", true},
         {"lookups", true},
         {"hit rate", true},
         {"from host", true},
         {"bandwidth", true},
         {"counting"},
         {"compute", true},
         {"of peak", true},
         {"speed-up", true}});
  }
  columns.push_back({"status"});

  std::vector<std::vector<Cell>> rows;
  for (const Case* item : cases) {
    std::vector<Cell>& row = rows.emplace_back();
    row.reserve(columns.size());
    for (const Facet& facet : varying) row.push_back({facet.text(*item)});
    const std::size_t index = index_of(results, *item);
    if (has_figures) {
      std::ranges::move(figure_cells(results, index), std::back_inserter(row));
      row.push_back(speedup_cell(results, speedups, index));
    }
    row.push_back(status_cell(results, index, marks, footnotes));
  }
  return {&first, fmt::to_string(fmt::join(shared, ", ")), {std::move(columns), std::move(rows)}};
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
    Cell cell = status_cell(results, index_of(results, *finding->item), marks, footnotes);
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

// One pair makes no matrix.
std::vector<PairMatrix> matrices_to_show(const Results& results,
                                         std::span<const Finding> findings) {
  std::vector<PairMatrix> matrices = pair_matrices(results, findings);
  std::erase_if(matrices, [](const PairMatrix& each) { return each.cells.size() < 2; });
  return matrices;
}

bool has_measured_pairs(const Results& results) {
  return !results.only_planned() && std::ranges::any_of(results.plan.cases, [](const Case& item) {
    return item.params.has("src") && item.params.has("dst");
  });
}

BenchmarkTable tabulate_sweep(const Results& results, const LatencySweep& sweep) {
  const Case& first = results.plan.cases[sweep.cases.front()];
  return {.first = &first,
          .shared = "levels found; " + joined(settings_of(results, first, {"bytes"})),
          .table = tabulate_levels(sweep.levels),
          .kind = BenchmarkTable::Kind::levels};
}

void write_device_heading(std::ostream& out, const Painter& paint, const DeviceInfo& device) {
  out << paint(describe_device(device), Tone::strong) << '\n';
  if (!device.peak_bytes_per_s) return;
  out << paint(fmt::format("Peak memory bandwidth {}: {}",
                           format_rate(*device.peak_bytes_per_s, "B/s"), device.peak_origin))
      << '\n';
}

}  // namespace

std::string param_text(const Case& item, std::string_view name) {
  const auto changed = std::ranges::find(item.substitutions, name, &Substitution::param);
  if (changed != item.substitutions.end()) return changed->requested + " -> " + changed->used;
  auto entry = std::ranges::find(item.requested, name, &Params::Entry::first);
  if (entry == item.requested.end()) {
    const Value* tuned =
        std::ranges::count(item.tunable, name) != 0 ? item.params.find(name) : nullptr;
    return tuned != nullptr ? to_text(*tuned) : "";
  }
  const std::size_t mark = item.id.find("/" + entry->first + "=", item.benchmark.size());
  if (mark == std::string::npos) return to_text(entry->second);
  const std::size_t start = mark + name.size() + 2;
  const std::size_t end = ++entry == item.requested.end()
                              ? item.id.size()
                              : item.id.find("/" + entry->first + "=", start);
  return item.id.substr(start, end - start);
}

std::string interval_text(const Summary& summary) {
  if (!summary.interval) return "unknown";
  const double reach = relative_reach(summary);
  if (constexpr double kLopsided = 0.25; reach > kLopsided) {
    return format_seconds(summary.interval->low) + " to " + format_seconds(summary.interval->high);
  }
  // Rounded up, so that it never claims more than is known.
  return fmt::format("+-{:.1f}%", std::ceil(1000 * reach) / 10);
}

const char* word_for_ok(const Results& results) {
  if (results.only_planned()) return "planned";
  return results.imported() ? "imported" : "verified";
}

std::string incompleteness(const Results& results) {
  const std::string absent = describe_absent_shards(results);
  return "The run is incomplete" + (absent.empty() ? "" : ": " + absent) + ".";
}

std::string closing_line(const Results& results) {
  const std::vector<Case>& cases = results.plan.cases;
  const auto with = [&](Status status) { return std::ranges::count(cases, status, &Case::status); };
  const auto unverified =
      results.only_planned() ? 0 : std::ranges::count_if(cases, &Case::is_unverified);
  const std::string line =
      fmt::format("{}: {} {}, {}{} skipped, {} failed.", counted(cases.size(), "case"),
                  with(Status::ok) - unverified, word_for_ok(results),
                  unverified > 0 ? fmt::format("{} unverified, ", unverified) : "",
                  with(Status::skipped), with(Status::failed));
  if (!results.only_planned())
    return results.complete ? line : line + " " + incompleteness(results);
  const Interval estimate = estimate_duration(results.plan);
  return fmt::format("{} A run would take roughly {} to {}.", line, format_duration(estimate.low),
                     format_duration(estimate.high));
}

std::string convention_text(const Results& results, const Work& work) {
  if (!knows_method(results)) return "";
  std::string text = work.convention == ByteConvention::payload ? "payload" : "read+write";
  if (work.flows <= 1) return text;
  if (work.counted_flows == work.flows) return fmt::format("{}, sum of {} flows", text, work.flows);
  return fmt::format("{}, {}{} of {} flows", text, work.counted_flows > 1 ? "sum of " : "",
                     work.counted_flows, work.flows);
}

std::string describe_substitution(const Substitution& change) {
  return fmt::format("{} is run in place of {}, since {}", change.used, change.requested,
                     change.reason);
}

std::string describe_device(const DeviceInfo& device) {
  std::string text =
      device.name.starts_with(device.id + " (") ? device.name : device.id + ": " + device.name;
  if (!device.arch.empty()) text += " (" + device.arch + ")";
  if (!device.is_gpu && device.runs_simt) text += ", a CPU";
  if (!device.is_gpu && device.processors > 0) text += ", " + counted(device.processors, "thread");
  if (device.warp_sizes.size() > 1) text += fmt::format(", warps of {}", device.warp_size);
  if (!device.driver.empty()) text += ", driver " + device.driver;
  if (device.assumed) text += ", assumed and not present";
  return text;
}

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

void write_results_table(std::ostream& out, const Painter& paint, const Results& results) {
  const ResultsTables tables = tabulate_results(results, Marks::footnotes, Pairs::as_matrices);
  const BenchmarkTable* previous = nullptr;
  for (const BenchmarkTable& each : tables.benchmarks) {
    const auto& [first, shared, table, kind] = each;
    const char* gap = previous == nullptr ? "" : "\n";
    if (each.is_matrix() && (previous == nullptr || !previous->is_matrix())) {
      out << gap << paint("Device pairs", Tone::strong) << '\n';
      for (const DeviceInfo& device : results.plan.devices)
        out << paint(describe_device(device)) << '\n';
    } else if (!each.is_matrix() &&
               (previous == nullptr || first->device != previous->first->device)) {
      write_device_heading(out << gap, paint, results.device_of(*first));
    }
    out << '\n' << paint(first->benchmark, Tone::strong);
    if (!shared.empty()) out << paint(" (" + shared + ")");
    out << '\n';
    write_table(out, paint, table.columns, table.rows);
    previous = &each;
  }
  for (std::size_t i = 0; i < tables.footnotes.size(); ++i) {
    out << (i == 0 ? "\n[" : "[") << i + 1 << "] " << paint(tables.footnotes[i]) << '\n';
  }
  out << '\n' << closing_line(results) << '\n';
  if (results.imported()) out << paint(imported_caveat(results), Tone::doubtful) << '\n';
}

}  // namespace gpubench

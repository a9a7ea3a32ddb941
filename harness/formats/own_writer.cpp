// Writes gpubench's own JSON: the fields of own_fields.h, and the figures derived from them.
#include "formats/formats.h"
#include "formats/own_fields.h"
#include "results/cache_levels.h"
#include "results/expectations.h"
#include "results/imported.h"
#include "results/kernel_shares.h"
#include "suite/plan.h"

namespace gpubench {
namespace {

template <typename T>
std::optional<T> if_method_known(const Results& results, T value) {
  return knows_method(results) ? std::optional(value) : std::nullopt;
}

StoredCase stored_form(const Results& results, std::size_t index) {
  const Case& item = results.plan.cases[index];
  StoredCase stored{.entry = item.entry,
                    .device = results.device_of(item).id,
                    .measure = {.settings = item.measure,
                                .imported = results.imported(),
                                .knows_method = knows_method(results)},
                    .work = {item.work, if_method_known(results, item.work.convention)}};
  if (item.reason) {
    stored.reason = item.reason->message;
    stored.reason_code = item.reason->code;
  }
  if (item.same_as) stored.same_as = results.plan.cases[*item.same_as].id;
  if (const std::vector<Round>& rounds = results.measurement_of(index).rounds; !rounds.empty()) {
    std::vector<double> ticks;
    std::vector<double> empties;
    for (const Round& round : rounds) {
      ticks.push_back(round.calibration.tick);
      empties.push_back(round.calibration.empty);
    }
    stored.measure.usual = {.method = rounds.front().method,
                            .calibration = {median(ticks), median(empties)}};
  }
  return stored;
}

void add_imported_rounds(JsonWriter& json, const Measurement& measurement) {
  if (measurement.scatter) json.add("scatter", measurement.scatter);
  json.array("rounds");
  for (const Round& round : measurement.rounds) json.object().add("samples", round.samples).end();
  json.end();
}

void add_seconds(JsonWriter& json, const Case& item, const Summary& summary) {
  const auto known = [&](double Summary::* figure) {
    return known_figure(summary, item.measure.statistic, figure);
  };
  const std::optional<Interval>& interval = summary.interval;
  json.object("seconds")
      .add("median", known(&Summary::median))
      .add("mean", known(&Summary::mean))
      .add("min", known(&Summary::min))
      .add("max", known(&Summary::max))
      .add("p05", known(&Summary::p05))
      .add("p25", known(&Summary::p25))
      .add("p75", known(&Summary::p75))
      .add("p95", known(&Summary::p95))
      .add("ci_low", interval ? std::optional(interval->low) : std::nullopt)
      .add("ci_high", interval ? std::optional(interval->high) : std::nullopt)
      .add("spread_within", summary.spread_within)
      .add("spread_between", summary.spread_between)
      .end();
}

// Every case has the keys of all workloads' metrics, so that a reader may count on each.
using MetricList = std::span<const Metric* const>;

void add_metrics(JsonWriter& json, const Results& results, const CaseFigures& figures,
                 const Summary& summary, MetricList all) {
  const Case& item = *figures.item;
  json.object("metrics");
  for (const Metric* metric : all) {
    if (*metric != metrics::kSpeedup) json.add(metric->key, figures.value(*metric));
  }
  json.add("bytes_convention", if_method_known(results, item.work.convention))
      .add("peak_origin",
           figures.value(metrics::kShareOfPeak)
               ? std::optional(peak_origin(summary, item.work, results.device_of(item)))
               : std::nullopt)
      .end();
}

void add_expectations(JsonWriter& json, const CaseFigures& figures, bool only_planned) {
  json.array("expectations");
  for (const Expectation& expectation : figures.item->expectations) {
    json.object().add_fields(expectation);
    if (!only_planned) {
      const ExpectationResult result = judge_expectation(expectation, figures);
      json.add("measured", result.measured)
          .add("verdict", result.verdict)
          .add("message", result.message);
    }
    json.end();
  }
  json.end();
}

void add_kernels(JsonWriter& json, const Measurement& measurement) {
  const std::vector<KernelShare> shares = kernel_shares(measurement.rounds);
  if (shares.empty()) return;
  json.array("kernels");
  for (const KernelShare& each : shares)
    json.object().add("name", each.name).add_fields(each.per_launch).add("share", each.share).end();
  json.end();
}

void add_measurement(JsonWriter& json, const Results& results, const CaseFigures& figures,
                     MetricList all) {
  const Measurement& measurement = *figures.measurement;
  if (figures.summary) {
    add_seconds(json, *figures.item, *figures.summary);
    add_metrics(json, results, figures, *figures.summary, all);
  } else {
    json.add("seconds", std::nullopt).add("metrics", std::nullopt);
  }
  json.add("counters", measurement.counters);
  if (!measurement.launch_hash.empty()) json.add("launch_hash", measurement.launch_hash);
  if (measurement.compiler) json.add("compiler", *measurement.compiler);
  if (measurement.python) json.add("python", *measurement.python);
  add_kernels(json, measurement);
  add_expectations(json, figures, false);
  if (results.imported()) {
    add_imported_rounds(json, measurement);
  } else {
    json.add("rounds", measurement.rounds);
  }
}

void add_speedup(JsonWriter& json, const Speedup& speedup) {
  const std::optional<Interval>& interval = speedup.interval;
  json.object("speedup")
      .add("over", speedup.over->id)
      .add("ratio", speedup.ratio)
      .add("ci_low", interval ? std::optional(interval->low) : std::nullopt)
      .add("ci_high", interval ? std::optional(interval->high) : std::nullopt)
      .end();
}

void add_case(JsonWriter& json, const Results& results, std::size_t index, const Speedups& speedups,
              MetricList all) {
  const CaseFigures figures = figures_of(results, index, speedups);
  json.object().add_fields(*figures.item, stored_form(results, index));
  if (figures.speedup) add_speedup(json, *figures.speedup);
  if (results.only_planned()) {
    add_expectations(json, figures, true);
  } else {
    json.add("verified", results.is_verified(index));
    add_measurement(json, results, figures, all);
  }
  json.end();
}

void add_cache_levels(JsonWriter& json, const Results& results) {
  const std::vector<LatencySweep> sweeps = latency_sweeps(results);
  if (sweeps.empty()) return;
  json.array("cache_levels");
  for (const LatencySweep& sweep : sweeps) {
    const Case& first = results.plan.cases[sweep.cases.front()];
    json.object().add("benchmark", first.benchmark).add("device", results.device_of(first).id);
    json.array("cases");
    for (const std::size_t index : sweep.cases) json.add({}, results.plan.cases[index].id);
    json.end().array("levels");
    for (const CacheLevel& level : sweep.levels) {
      const std::optional<Interval>& capacity = level.capacity;
      json.object()
          .add("seconds_per_load", level.seconds)
          .add("cycles_per_load", level.cycles)
          .add("first_bytes", level.footprints.low)
          .add("last_bytes", level.footprints.high)
          .add("capacity_low_bytes", capacity ? std::optional(capacity->low) : std::nullopt)
          .add("capacity_high_bytes", capacity ? std::optional(capacity->high) : std::nullopt)
          .add("is_memory", level.is_memory)
          .end();
    }
    json.end().end();
  }
  json.end();
}

}  // namespace

void add_results(JsonWriter& json, std::string_view key, const Results& results) {
  json.object(key, JsonLayout::indented)
      .add("format", results.only_planned() ? "gpubench-plan" : "gpubench-results")
      .add("version", kFormatVersion);
  if (results.only_planned()) {
    const Interval estimate = estimate_duration(results.plan);
    json.object("estimated_seconds").add("low", estimate.low).add("high", estimate.high).end();
  } else {
    json.add("complete", results.complete);
  }
  json.add("name", results.plan.name)
      .add("context", results.context)
      .add("devices", results.plan.devices);
  if (results.comparison) json.add("comparison", results.comparison);
  if (!results.soaks.empty()) json.add("soaks", results.soaks);
  add_cache_levels(json, results);
  json.array("cases", JsonLayout::indented);
  const Speedups speedups = find_speedups(results);
  const std::vector<const Metric*> all = known_metrics({&results, 1});
  for (std::size_t index = 0; index < results.plan.cases.size(); ++index) {
    add_case(json, results, index, speedups, all);
  }
  json.end().end();
}

void write_json(std::ostream& out, const Results& results) {
  JsonWriter json(out);
  add_results(json, {}, results);
}

void write_comparison_json(std::ostream& out, const Comparison& comparison) {
  JsonWriter json(out, JsonLayout::indented);
  json.object().add("format", "gpubench-comparison").add("version", kFormatVersion);
  json.add_fields(comparison).end();
}

}  // namespace gpubench

#include <fmt/format.h>

#include "formats/comparison_fields.h"
#include "formats/formats.h"
#include "formats/json_fields.h"
#include "formats/json_writer.h"
#include "results/cache_levels.h"
#include "results/expectations.h"
#include "results/imported.h"
#include "results/lookups.h"
#include "results/speedups.h"
#include "results/summary.h"
#include "suite/plan.h"

namespace gpubench {
namespace {

void add_map(JsonWriter& json, std::string_view key, const auto& entries) {
  json.object(key);
  for (const auto& [name, value] : entries) json.add(name, value);
  json.end();
}

void add_list(JsonWriter& json, std::string_view key, const auto& items) {
  json.array(key);
  for (const auto& item : items) json.splice({}, dump(item));
  json.end();
}

void add_measure(JsonWriter& json, const MeasureSettings& measure, std::span<const Round> rounds) {
  json.object("measure")
      .add("timer", measure.timer)
      .add("cache", measure.cache)
      .add("launch", measure.launch)
      .add("statistic", measure.statistic)
      .add("rounds", measure.rounds);
  if (measure.warmup_launches) {
    json.add("warmup", *measure.warmup_launches);
  } else {
    json.add("warmup",
             measure.warmup_seconds ? fmt::format("{}s", *measure.warmup_seconds) : "until_steady");
  }
  measure.samples ? json.add("samples", *measure.samples) : json.add("samples", "until_precise");
  json.add("launches_per_sample", measure.launches_per_sample)
      .add("precision", measure.precision)
      .add("max_time", measure.max_time)
      .add("timeout", measure.timeout);
  if (!rounds.empty()) {
    std::vector<double> ticks;
    std::vector<double> empties;
    for (const Round& round : rounds) {
      ticks.push_back(round.calibration.tick);
      empties.push_back(round.calibration.empty);
    }
    json.add("gate", rounds.front().method.gate)
        .add("timer_tick", median(ticks))
        .add("timer_empty", median(empties));
  }
  json.end();
}

template <typename T>
std::optional<T> if_method_known(const Results& results, T value) {
  return knows_method(results) ? std::optional(value) : std::nullopt;
}

void add_imported_measure(JsonWriter& json, const Results& results,
                          const MeasureSettings& measure) {
  json.object("measure")
      .add("timer", if_method_known(results, measure.timer))
      .add("cache", if_method_known(results, measure.cache))
      .add("statistic", measure.statistic)
      .add("rounds", measure.rounds)
      .end();
}

void add_imported_rounds(JsonWriter& json, const Measurement& measurement) {
  if (measurement.scatter) {
    json.object("scatter")
        .add("samples", measurement.scatter->samples)
        .add("relative_deviation", measurement.scatter->relative_deviation)
        .end();
  }
  json.array("rounds");
  for (const Round& round : measurement.rounds) {
    json.object().splice("samples", dump(round.samples)).end();
  }
  json.end();
}

void add_figures(JsonWriter& json, const Results& results, const Case& item, const Summary& summary,
                 const LookupFigures& lookups) {
  const DeviceInfo& device = results.device_of(item);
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
  json.object("metrics")
      .add("bytes_per_s", summary.bytes_per_s)
      .add("bytes_convention", if_method_known(results, item.work.convention))
      .add("flop_per_s", summary.flop_per_s)
      .add("lookups_per_s", lookups.per_second)
      .add("hit_rate", lookups.hit_rate)
      .add("host_bytes", lookups.host_bytes)
      .add("seconds_per_step", summary.seconds_per_step)
      .add("seconds_per_load", summary.seconds_per_load)
      .add("cycles_per_load", summary.cycles_per_load)
      .add("share_of_peak", summary.share_of_peak)
      .add("peak_origin", summary.share_of_peak
                              ? std::optional(peak_origin(summary, item.work, device))
                              : std::nullopt)
      .end();
}

void add_expectations(JsonWriter& json, const Case& item, const std::optional<Summary>& summary,
                      bool only_planned) {
  json.array("expectations");
  for (const Expectation& expectation : item.expectations) {
    json.object()
        .add("metric", expectation.metric)
        .add("text", expectation.text)
        .add("device", expectation.device)
        .add("low", expectation.low)
        .add("high", expectation.high)
        .add("applies", expectation.applies);
    if (!only_planned) {
      const ExpectationResult result = judge_expectation(expectation, item, summary);
      json.add("measured", result.measured)
          .add("verdict", result.verdict)
          .add("message", result.message);
    }
    json.end();
  }
  json.end();
}

void add_measurement(JsonWriter& json, const Results& results, std::size_t index) {
  const Case& item = results.plan.cases[index];
  const Measurement& measurement = results.measurement_of(index);
  json.add("verified", results.is_verified(index));
  const std::optional<Summary> summary = summarize(results, index);
  if (summary) {
    add_figures(json, results, item, *summary, lookup_figures(measurement, *summary));
  } else {
    json.add("seconds", std::nullopt).add("metrics", std::nullopt);
  }
  add_map(json, "counters", measurement.counters);
  add_expectations(json, item, summary, false);
  results.imported() ? add_imported_rounds(json, measurement)
                     : add_list(json, "rounds", measurement.rounds);
}

void add_speedup(JsonWriter& json, const Results& results, const Speedup& speedup) {
  const std::optional<Interval>& interval = speedup.interval;
  json.object("speedup")
      .add("over", results.plan.cases[speedup.over].id)
      .add("ratio", speedup.ratio)
      .add("ci_low", interval ? std::optional(interval->low) : std::nullopt)
      .add("ci_high", interval ? std::optional(interval->high) : std::nullopt)
      .end();
}

void add_case(JsonWriter& json, const Results& results, std::size_t index,
              const Speedups& speedups) {
  const Case& item = results.plan.cases[index];
  const Measurement& measurement = results.measurement_of(index);
  json.object()
      .add("id", item.id)
      .add("benchmark", item.benchmark)
      .add("entry", item.entry)
      .add("workload", item.workload)
      .add("workload_version", item.workload_version)
      .add("kernel_hash", item.kernel_hash)
      .add("device", results.device_of(item).id)
      .add("status", item.status)
      .add("reason", item.reason ? std::optional(item.reason->message) : std::nullopt)
      .add("reason_code", item.reason ? std::optional(item.reason->code.name()) : std::nullopt);
  add_map(json, "requested", item.requested);
  add_map(json, "params", item.params);
  if (!item.tunable.empty()) {
    add_list(json, "tunable", item.tunable);
    json.add("tuned", item.tuned);
  }
  add_list(json, "substitutions", item.substitutions);
  json.add("same_as",
           item.same_as ? std::optional(results.plan.cases[*item.same_as].id) : std::nullopt);
  results.imported() ? add_imported_measure(json, results, item.measure)
                     : add_measure(json, item.measure, measurement.rounds);
  json.object("work")
      .add("payload_bytes", item.work.payload_bytes)
      .add("read_bytes", item.work.read_bytes)
      .add("written_bytes", item.work.written_bytes)
      .add("flop_count", item.work.flop_count)
      .add("loads", item.work.loads)
      .add("steps", item.work.steps)
      .add("flows", item.work.flows)
      .add("counted_flows", item.work.counted_flows)
      .add("bytes_convention", if_method_known(results, item.work.convention))
      .add("peak_bytes_per_s", item.work.peak_bytes_per_s)
      .add("peak_flop_per_s", item.work.peak_flop_per_s)
      .add("by_vendor_library", item.work.by_vendor_library)
      .end();
  json.add("concurrent", item.concurrent)
      .add("required", item.required)
      .add("threshold", item.threshold);
  add_list(json, "warnings", item.warnings);
  if (speedups.contains(index)) add_speedup(json, results, speedups.at(index));
  if (results.only_planned()) {
    add_expectations(json, item, std::nullopt, true);
  } else {
    add_measurement(json, results, index);
  }
  json.end();
}

std::string cache_levels_json(const Results& results, std::span<const LatencySweep> sweeps) {
  JsonWriter json;
  json.array({});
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
  return json.end().text();
}

}  // namespace

void write_json(std::ostream& out, const Results& results) {
  const auto line = [&](const char* key, const Json& value) {
    out << "  \"" << key << "\": " << dump(value) << ",\n";
  };
  out << "{\n";
  line("format", results.only_planned() ? "gpubench-plan" : "gpubench-results");
  line("version", kFormatVersion);
  if (results.only_planned()) {
    const Interval estimate = estimate_duration(results.plan);
    line("estimated_seconds", {{"low", estimate.low}, {"high", estimate.high}});
  } else {
    line("complete", results.complete);
  }
  line("name", results.plan.name);
  line("context", results.context);
  line("devices", results.plan.devices);
  if (results.comparison) line("comparison", *results.comparison);
  if (const std::vector<LatencySweep> sweeps = latency_sweeps(results); !sweeps.empty()) {
    out << "  \"cache_levels\": " << cache_levels_json(results, sweeps) << ",\n";
  }
  out << "  \"cases\": [";
  const Speedups speedups = find_speedups(results);
  JsonWriter json;
  for (std::size_t index = 0; index < results.plan.cases.size(); ++index) {
    json.clear();
    add_case(json, results, index, speedups);
    out << (index == 0 ? "\n    " : ",\n    ") << json.text();
  }
  out << "\n  ]\n}\n";
}

void write_comparison_json(std::ostream& out, const Comparison& comparison) {
  Json json = {{"format", "gpubench-comparison"}, {"version", kFormatVersion}};
  json.update(comparison);
  out << dump(json, 2) << '\n';
}

}  // namespace gpubench

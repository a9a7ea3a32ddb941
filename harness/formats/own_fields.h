// The JSON of a case and of a comparison in gpubench's own results. What is derived from them, such
// as a median, is added by own_writer.cpp and never read.
#pragma once

#include <limits>

#include "formats/model_fields.h"
#include "formats/readers.h"

namespace gpubench {

inline constexpr int kMostCount = std::numeric_limits<int>::max();

// Another tool's results may not say which bytes they count.
struct StoredWork : Work {
  std::optional<ByteConvention> stated_convention;
};

template <>
inline constexpr auto kFields<StoredWork> = [](auto& visit, auto& work) {
  constexpr FieldRule kAmount{.most = kMostWork};
  constexpr FieldRule kPeak{.least = 1, .most = kMostWork};
  visit(
      field("payload_bytes", work.payload_bytes, kAmount),
      field("read_bytes", work.read_bytes, kAmount),
      field("written_bytes", work.written_bytes, kAmount),
      field("bus_bytes", work.bus_bytes, kAmount), field("flop_count", work.flop_count, kAmount),
      field("loads", work.loads, kAmount), field("steps", work.steps, kAmount),
      field("flows", work.flows), field("counted_flows", work.counted_flows),
      field("bytes_convention", work.stated_convention),
      field("peak_bytes_per_s", work.peak_bytes_per_s, kPeak),
      field("peak_flop_per_s", work.peak_flop_per_s, kPeak),
      field("ridge_flop_per_byte", work.ridge_flop_per_byte, FieldRule{.least = 1e-9, .most = 1e9}),
      field("by_vendor_library", work.by_vendor_library));
};

// A case's settings in the words of a suite, and what its rounds have in common.
struct StoredMeasure {
  MeasureSettings settings;
  std::optional<Round> usual;  // Without samples.
  // For writing: another tool's results hold only some settings.
  bool imported = false;
  bool knows_method = true;
};

template <>
struct JsonForm<StoredMeasure> {
  static void write(JsonWriter& json, std::string_view key, const StoredMeasure& measure);
  static void read(const JsonValue& json, StoredMeasure& measure);
};

// What a file holds in another form than Case does. It names devices and cases by their ids.
struct StoredCase {
  std::optional<std::size_t> entry;
  std::string device;
  std::optional<std::string> reason;
  std::optional<Code> reason_code;
  std::optional<std::string> same_as;
  StoredMeasure measure;
  StoredWork work;
};

template <>
inline constexpr auto kFields<Case> = [](auto& visit, auto& item, auto& stored) {
  visit(field("id", item.id, kRequired), field("benchmark", item.benchmark),
        field("entry", stored.entry, {.most = kMostCount}), field("workload", item.workload),
        field("workload_version", item.workload_version), field("kernel_hash", item.kernel_hash),
        field("device", stored.device, kRequired), field("status", item.status, kRequired),
        field("reason", stored.reason), field("reason_code", stored.reason_code),
        field("requested", item.requested), field("params", item.params));
  // Only a writer visits a constant case.
  if (!item.tunable.empty() || std::same_as<decltype(item), Case&>) {
    visit(field("tunable", item.tunable), field("tuned", item.tuned));
  }
  if (item.variant || std::same_as<decltype(item), Case&>) visit(field("variant", item.variant));
  visit(field("substitutions", item.substitutions), field("same_as", stored.same_as),
        field("measure", stored.measure), field("work", stored.work),
        field("concurrent", item.concurrent), field("required", item.required),
        field("threshold", item.threshold, {.most = 1}), field("warnings", item.warnings));
};

template <>
inline constexpr auto kFields<Expectation> = [](auto& visit, auto& expectation) {
  visit(field("metric", expectation.metric, kRequired), field("text", expectation.text),
        field("device", expectation.device), field("low", expectation.low),
        field("high", expectation.high), field("applies", expectation.applies));
};

template <>
inline constexpr auto kFields<Scatter> = [](auto& visit, auto& scatter) {
  visit(field("samples", scatter.samples, {.required = true, .least = 1, .most = 0x1p63}),
        field("relative_deviation", scatter.relative_deviation,
              {.required = true, .most = kMostWork}));
};

template <>
struct JsonForm<ExitStatus> {
  static void write(JsonWriter& json, std::string_view key, ExitStatus status) {
    json.add(key, static_cast<int>(status));
  }
  static void read(const JsonValue& json, ExitStatus& status) {
    status = static_cast<ExitStatus>(json.integer(0, static_cast<int>(ExitStatus::terminated)));
  }
};

template <>
inline constexpr auto kFields<CaseComparison> = [](auto& visit, auto& item) {
  visit(field("id", item.id), field("device", item.device), field("benchmark", item.benchmark),
        field("verdict", item.verdict, kRequired), field("reason", item.reason),
        field("field", item.field), field("base_seconds", item.base_seconds),
        field("new_seconds", item.new_seconds), field("ratio", item.ratio),
        field("ci_low", item.ci_low), field("ci_high", item.ci_high),
        field("threshold", item.threshold), field("detectable", item.detectable),
        field("rounds_needed", item.rounds_needed), field("base_rounds", item.base_rounds),
        field("new_rounds", item.new_rounds), field("unresolved", item.unresolved),
        field("allowed", item.allowed), field("history", item.history), field("notes", item.notes),
        field("rerun", item.rerun));
};

template <>
inline constexpr auto kFields<BaselineRun> = [](auto& visit, auto& run) {
  visit(field("file", run.file), field("date", run.date), field("host", run.host));
};

template <>
inline constexpr auto kFields<Comparison> = [](auto& visit, auto& comparison) {
  visit(field("exit_status", comparison.status, kRequired), field("summary", comparison.summary),
        field("paired", comparison.paired), field("lock_step", comparison.lock_step),
        field("must_resolve", comparison.must_resolve), field("baseline", comparison.baseline),
        field("notes", comparison.notes), field("cases", comparison.cases));
};

}  // namespace gpubench

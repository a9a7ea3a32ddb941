#include "core/json/writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "formats/formats.h"
#include "formats/google_benchmark/fields.h"
#include "results/summary.h"

namespace gpubench {
namespace {

// compare.py silently leaves out a pair whose units differ, so there is only one.
constexpr double kNanoseconds = 1e9;

void add_context(JsonWriter& json, const Results& results) {
  const Context& context = results.context;
  std::vector<std::string> devices;
  devices.reserve(results.plan.devices.size());
  for (const DeviceInfo& device : results.plan.devices)
    devices.push_back(device.id + ": " + device.name);
  json.object("context")
      .add("date", context.date)
      .add("host_name", context.host)
      .add("executable", context.command.empty() ? "" : context.command.front())
      .add("json_schema_version", 1)
      .add("measured_by", results.imported() ? context.tool : "gpubench " + context.gpubench)
      .add("devices", fmt::to_string(fmt::join(devices, "; ")))
      .end();
}

std::string label_of(const Case& item) {
  std::vector<std::string> parts;
  parts.reserve(item.substitutions.size() + item.warnings.size());
  for (const Substitution& change : item.substitutions) {
    parts.push_back(fmt::format("{} in place of {}", change.used, change.requested));
  }
  for (const Note& warning : item.warnings) parts.push_back(warning.code.text());
  return fmt::to_string(fmt::join(parts, ", "));
}

std::int64_t repetitions_of(const Measurement& measurement) {
  return measurement.scatter ? measurement.scatter->samples : std::ssize(measurement.rounds);
}

// The rows of one case.
class CaseRows {
 public:
  CaseRows(JsonWriter& json, const Results& results, std::size_t index, std::size_t family,
           std::size_t instance)
      : json_(json),
        item_(results.plan.cases[index]),
        measurement_(results.measurement_of(index)),
        name_(item_.id +
              (results.plan.devices.size() > 1 ? "/device=" + results.device_of(item_).id : "")),
        family_(family),
        instance_(instance),
        repetitions_(repetitions_of(measurement_)) {}

  void add_all() {
    if (measurement_.rounds.empty()) {
      add_absence();
    } else if (measurement_.scatter) {
      const double seconds = measurement_.rounds.front().samples.front();
      add_aggregate("mean", seconds);
      add_deviation(seconds, measurement_.scatter->relative_deviation);
    } else {
      add_repetitions();
    }
  }

 private:
  void add_repetitions() {
    std::vector<double> times;
    for (const Round& round : measurement_.rounds) {
      const double seconds = summarize(item_, {&round, 1}).value_or(Summary{}).value;
      begin("").add("repetition_index", times.size());
      add_time(std::ssize(round.samples) * round.method.launches_per_sample,
               seconds * kNanoseconds);
      add_rates(seconds);
      end();
      times.push_back(seconds);
    }
    if (times.size() < 2) return;
    add_aggregate("mean", mean(times));
    add_aggregate("median", median(times));
    add_deviation(mean(times), standard_deviation(times) / mean(times));
  }

  void add_aggregate(std::string_view aggregate, double seconds) {
    begin(aggregate).add("aggregate_unit", "time");
    add_time(repetitions_, seconds * kNanoseconds);
    add_rates(seconds);
    end();
  }

  void add_deviation(double seconds, double share) {
    begin("stddev").add("aggregate_unit", "time");
    add_time(repetitions_, share * seconds * kNanoseconds);
    end();
    begin("cv").add("aggregate_unit", "percentage");
    add_time(repetitions_, share);
    end();
  }

  // Readers need a time in every row, and ignore the flags. Under the case's own name, its zero
  // would pass for a speed-up of 100%; as a repetition, it would spoil compare.py's geometric mean.
  void add_absence() {
    const bool failed = item_.status == Status::failed;
    begin(failed ? "failed" : "skipped")
        .add("aggregate_unit", "time")
        .add(failed ? "error_occurred" : "skipped", true)
        .add(failed ? "error_message" : "skip_message", item_.reason ? item_.reason->message : "");
    add_time(0, 0);
    end();
  }

  JsonWriter& begin(std::string_view aggregate) {
    json_.object()
        .add("name", aggregate.empty() ? name_ : fmt::format("{}_{}", name_, aggregate))
        .add("family_index", family_)
        .add("per_family_instance_index", instance_)
        .add("run_name", name_)
        .add("run_type", aggregate.empty() ? "iteration" : "aggregate")
        .add("repetitions", repetitions_)
        .add("threads", 1);
    return aggregate.empty() ? json_ : json_.add("aggregate_name", aggregate);
  }

  // No CPU time is measured, but readers need one.
  void add_time(std::int64_t iterations, double time) {
    json_.add("iterations", iterations)
        .add("real_time", time)
        .add("cpu_time", time)
        .add("time_unit", "ns");
  }

  void add_rates(double seconds) {
    const Work& work = item_.work;
    if (work.counted_bytes() > 0) json_.add("bytes_per_second", work.counted_bytes() / seconds);
    if (work.flop_count > 0) json_.add("flop_per_second", work.flop_count / seconds);
    for (const auto& [name, value] : measurement_.counters) {
      if (std::isfinite(value) && !is_google_benchmark_field(name)) json_.add(name, value);
    }
  }

  void end() {
    if (const std::string label = label_of(item_); !label.empty()) json_.add("label", label);
    json_.end();
  }

  JsonWriter& json_;
  const Case& item_;
  const Measurement& measurement_;
  std::string name_;
  std::size_t family_;
  std::size_t instance_;
  std::int64_t repetitions_;
};

}  // namespace

void write_google_benchmark(std::ostream& out, const Results& results) {
  JsonWriter json(out);
  add_context(json.object({}, JsonLayout::indented), results);
  json.array("benchmarks", JsonLayout::indented);
  const std::vector<Case>& cases = results.plan.cases;
  std::size_t family = 0;
  std::size_t family_start = 0;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    if (cases[index].entry != cases[family_start].entry ||
        cases[index].device != cases[family_start].device) {
      ++family;
      family_start = index;
    }
    CaseRows(json, results, index, family, index - family_start).add_all();
  }
  json.end().end();
}

}  // namespace gpubench

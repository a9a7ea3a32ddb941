// The inverse of results/json_format.cpp. Derived figures and verdicts on expectations are not
// read.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "formats/comparison_fields.h"
#include "formats/formats.h"
#include "formats/read_fields.h"
#include "formats/readers.h"
#include "results/shards.h"
#include "suite/measure_keys.h"

namespace gpubench {
namespace {

using Kind = JsonValue::Kind;

constexpr std::int64_t kMostCount = std::numeric_limits<int>::max();

void check_format(const JsonValue& top) {
  if (const std::string_view format = top.at("format").text(); format != "gpubench-results") {
    throw InputError(fmt::format("its format is {}, and not the results that 'gpubench run' writes",
                                 in_quotes(format)));
  }
  if (const std::int64_t version = top.at("version").integer(1, kMostCount);
      version > kFormatVersion) {
    throw InputError(fmt::format(
        "its format is version {}, and this gpubench reads up to version {}; use a newer gpubench",
        version, kFormatVersion));
  }
}

double number_at(const JsonValue& json, std::string_view key, double most, double fallback = 0) {
  const std::optional<JsonValue> member = json.find(key);
  return member ? member->number(0, most) : fallback;
}

Params read_params(const JsonValue& json) {
  Params params;
  for (const auto& [name, value] : json.members()) {
    if (value.kind() == Kind::flag) {
      params.set(name, value.flag());
    } else if (value.kind() == Kind::integer) {
      params.set(name, value.integer(INT64_MIN, INT64_MAX));
    } else if (value.kind() == Kind::real) {
      params.set(name, value.number());
    } else if (value.kind() != Kind::null) {
      params.set(name, std::string(value.text()));
    }
  }
  return params;
}

// An id names the parameters that the suite wrote.
Params requested_by_id(const Case& item) {
  Params requested;
  if (!item.id.starts_with(item.benchmark)) return requested;
  for (const std::string& part : split(item.id.substr(item.benchmark.size()), '/')) {
    const std::size_t equals = part.find('=');
    if (equals == std::string::npos) continue;
    const std::string name = part.substr(0, equals);
    const std::string written = part.substr(equals + 1);
    const Value* used = item.params.find(name);
    const bool as_written = used != nullptr && written != kAuto &&
                            std::ranges::count(item.substitutions, name, &Substitution::param) == 0;
    requested.set(name, as_written ? *used : written);
  }
  return requested;
}

MeasureSettings read_measure(const JsonValue& json) {
  MeasureSettings measure;
  for (const std::string_view key : kMeasureKeys) {
    const std::optional<JsonValue> value = json.find(key);
    if (!value) continue;
    std::string text;
    if (value->is_number()) {
      text = fmt::format("{}{}", value->number(), key == "max_time" || key == "timeout" ? "s" : "");
    } else {
      text = value->text().starts_with("until_") ? kAuto : value->text();
    }
    try {
      set_measure_key(measure, key, text);
    } catch (const InputError& error) {
      value->refuse(fmt::format("is wrong: {}", error.what()));
    }
  }
  measure.timer_forced = false;
  return measure;
}

Work read_work(const JsonValue& item) {
  Work work;
  const std::optional<JsonValue> json = item.find("work");
  if (!json) return work;
  work.payload_bytes = number_at(*json, "payload_bytes", kMostWork);
  work.read_bytes = number_at(*json, "read_bytes", kMostWork);
  work.written_bytes = number_at(*json, "written_bytes", kMostWork);
  work.flop_count = number_at(*json, "flop_count", kMostWork);
  work.loads = number_at(*json, "loads", kMostWork);
  work.steps = number_at(*json, "steps", kMostWork);
  read_member(*json, "by_vendor_library", work.by_vendor_library);
  if (const auto peak = json->find("peak_flop_per_s")) {
    work.peak_flop_per_s = peak->number(1, kMostWork);
  }
  read_member(*json, "flows", work.flows);
  read_member(*json, "counted_flows", work.counted_flows);
  if (const auto peak = json->find("peak_bytes_per_s")) {
    work.peak_bytes_per_s = peak->number(1, kMostWork);
  }
  if (work.counted_bytes() == 0 && work.payload_bytes > 0)
    work.convention = ByteConvention::payload;
  // A choice and not a figure, so it cannot be derived again.
  if (const auto metrics = item.find("metrics"); metrics && metrics->kind() == Kind::object) {
    read_member(*metrics, "bytes_convention", work.convention);
  }
  read_member(*json, "bytes_convention", work.convention);
  return work;
}

Expectation read_expectation(const JsonValue& json) {
  Expectation expectation{.text = json.text_at("text"), .device = json.text_at("device")};
  read_into(json.at("metric"), expectation.metric);
  read_member(json, "low", expectation.low);
  read_member(json, "high", expectation.high);
  read_member(json, "applies", expectation.applies);
  if (expectation.applies && !expectation.low && !expectation.high) json.refuse("has no limit");
  return expectation;
}

// Release 0.1.0 gave one code to findings of different consequence, which only its messages tell
// apart.
void split_shared_codes(Note& warning) {
  const auto says = [&](std::string_view words) {
    return warning.message.find(words) != std::string::npos;
  };
  if (warning.code == kUnverifiedCode &&
      (says("did nothing would pass") || says("every expected value") ||
       says("grid may be too small"))) {
    warning.code = "weak_check";
  } else if (warning.code == "background_ended_early" && says("without an event timer")) {
    warning.code = "overlap_unknown";
  }
}

Case read_case(const JsonValue& json) {
  Case item{.id = std::string(json.at("id").text()),
            .benchmark = json.text_at("benchmark"),
            .workload = json.text_at("workload"),
            .required = json.flag_at("required"),
            .threshold = number_at(json, "threshold", 1, kDefaultThreshold),
            .kernel_hash = json.text_at("kernel_hash"),
            .work = read_work(json)};
  if (item.benchmark.empty()) item.benchmark = item.id.substr(0, item.id.find('/'));
  read_member(json, "workload_version", item.workload_version);
  read_into(json.at("status"), item.status);
  if (json.find("reason") || json.find("reason_code")) {
    item.reason = {Code::read(json.text_at("reason_code")), json.text_at("reason")};
  } else if (item.status != Status::ok) {
    item.reason = {Code(), "the file gives no reason"};
  }
  if (const auto params = json.find("params")) item.params = read_params(*params);
  read_member(json, "substitutions", item.substitutions);
  const std::optional<JsonValue> requested = json.find("requested");
  item.requested = requested ? read_params(*requested) : requested_by_id(item);
  if (const auto measure = json.find("measure")) item.measure = read_measure(*measure);
  read_member(json, "warnings", item.warnings);
  std::ranges::for_each(item.warnings, split_shared_codes);
  read_member(json, "tunable", item.tunable);
  read_member(json, "tuned", item.tuned);
  read_member(json, "concurrent", item.concurrent);
  for (const JsonValue& expectation : json.items_at("expectations")) {
    item.expectations.push_back(read_expectation(expectation));
  }
  return item;
}

// What the case's `measure` says of a round that has nothing but samples.
Round usual_round(const JsonValue& json, const MeasureSettings& settings) {
  Round round{.method = {.timer = settings.timer,
                         .launches_per_sample = settings.launches_per_sample.value_or(1)}};
  if (const std::optional<JsonValue> measure = json.find("measure")) {
    read_member(*measure, "gate", round.method.gate);
    round.calibration = {.tick = number_at(*measure, "timer_tick", kLongestSample)};
    read_member(*measure, "timer_empty", round.calibration.empty);
  }
  return round;
}

Round read_round(const JsonValue& json, Round round) {
  read_into(json, round);
  if (round.samples.empty()) json.refuse("has no samples");
  for (std::size_t i = 0; i < round.samples.size(); ++i) {
    if (round.samples[i] >= kShortestSample && round.samples[i] <= kLongestSample) continue;
    json.at("samples").items()[i].refuse(
        fmt::format("must be a positive time in seconds, but is {}", round.samples[i]));
  }
  for (const int index : round.throttled) {
    if (index < 0 || std::cmp_greater_equal(index, round.samples.size())) {
      json.at("throttled").refuse(fmt::format("names sample {}, which does not exist", index));
    }
  }
  if (round.method.launches_per_sample < 1) json.refuse("has a launches_per_sample below 1");
  if (round.calibration.tick < 0) json.refuse("has a negative tick");
  return round;
}

Measurement read_measurement(const JsonValue& json, const Case& item, bool imported) {
  Measurement measurement;
  if (item.status != Status::ok) return measurement;
  if (!imported && !json.at("verified").flag() && !item.is_unverified() &&
      !has_code(item.warnings, "weak_check")) {
    json.refuse("is 'ok' but not verified, so its times cannot be trusted");
  }
  const Round usual = usual_round(json, item.measure);
  const std::vector<JsonValue> rounds = json.items_at("rounds");
  if (rounds.empty() && !json.find("same_as")) json.refuse("is 'ok' but has no samples");
  measurement.rounds.reserve(rounds.size());
  for (const JsonValue& round : rounds) measurement.rounds.push_back(read_round(round, usual));
  if (const auto counters = json.find("counters")) {
    for (const auto& [name, value] : counters->members()) {
      measurement.counters.emplace(name, value.kind() == Kind::null ? NAN : value.number());
    }
  }
  if (const auto scatter = json.find("scatter")) {
    if (!imported || rounds.size() != 1 || measurement.rounds.front().samples.size() != 1) {
      scatter->refuse("is only for another tool's mean, as one round of one sample");
    }
    measurement.scatter = {
        .samples = scatter->at("samples").integer(1, INT64_MAX),
        .relative_deviation = scatter->at("relative_deviation").number(0, kMostWork)};
  }
  return measurement;
}

using DevicePlaces = std::map<std::string, std::size_t, std::less<>>;

std::vector<DeviceInfo> read_devices(const JsonValue& list, DevicePlaces& places) {
  std::vector<DeviceInfo> devices;
  for (const JsonValue& json : list.items()) {
    DeviceInfo device{.id = std::string(json.at("id").text())};
    device.backend = device.id.substr(0, device.id.find(':'));
    device.is_gpu = device.runs_simt = device.backend != "cpu";
    device.processors = 0;
    read_into(json, device);
    if (!places.try_emplace(device.id, devices.size()).second) {
      json.refuse("repeats the device " + in_quotes(device.id));
    }
    devices.push_back(std::move(device));
  }
  return devices;
}

std::size_t device_index(const JsonValue& id, const DevicePlaces& devices) {
  const auto found = devices.find(id.text());
  if (found == devices.end()) id.refuse("is " + in_quotes(id.text()) + ", which 'devices' lacks");
  return found->second;
}

// Without the field, neighbours of one name and workload are taken to come from one benchmark.
std::size_t entry_of(const JsonValue& json, const Case& item, const std::vector<Case>& earlier) {
  if (const auto entry = json.find("entry")) return entry->integer(0, kMostCount);
  if (earlier.empty() || earlier.back().device != item.device) return 0;
  const Case& last = earlier.back();
  return last.entry + (last.benchmark == item.benchmark && last.workload == item.workload ? 0 : 1);
}

using Places = std::map<std::pair<std::size_t, std::string>, std::size_t>;

// `twins` holds the `same_as` of each case that has one.
void link_twins(Results& results, const std::map<std::size_t, std::string>& twins,
                const Places& places) {
  for (const auto& twin : twins) {
    const std::size_t index = twin.first;
    const auto refusal = [&](std::string_view complaint) {
      return InputError(
          fmt::format("cases[{}].same_as is {}, {}", index, in_quotes(twin.second), complaint));
    };
    Case& item = results.plan.cases[index];
    const auto place = places.find({item.device, twin.second});
    if (place == places.end() || twins.contains(place->second)) {
      throw refusal("but must name a case that was itself measured on the same device");
    }
    const std::vector<Round>& shared = results.measurements[place->second].rounds;
    const std::vector<Round>& own = results.measurements[index].rounds;
    if (item.status != Status::ok && !shared.empty()) continue;
    if (item.status == Status::ok &&
        (shared.empty() || (!own.empty() && !std::ranges::equal(own, shared, {}, &Round::samples,
                                                                &Round::samples)))) {
      throw refusal("a case with other samples");
    }
    item.same_as = place->second;
    results.measurements[index] = {};
  }
}

Comparison read_comparison(const JsonValue& json) {
  Comparison comparison;
  read_into(json, comparison);
  read_into(json.at("exit_status"), comparison.status);
  const std::vector<JsonValue> cases = json.items_at("cases");
  for (std::size_t index = 0; index < cases.size(); ++index) {
    CaseComparison& item = comparison.cases[index];
    read_into(cases[index].at("verdict"), item.verdict);
    if (!item.history.empty() && item.history.size() != comparison.baseline.size()) {
      cases[index].refuse("must have one time in 'history' for each run of 'baseline'");
    }
    std::vector<std::optional<double>> figures = item.history;
    figures.insert(figures.end(), {item.base_seconds, item.new_seconds, item.ratio});
    if (std::ranges::any_of(figures, [](auto figure) { return figure.value_or(1) <= 0; })) {
      cases[index].refuse("has a time or a ratio that is not positive");
    }
  }
  return comparison;
}

}  // namespace

Results read_own_format(const JsonFile& file) {
  const JsonValue top = file.top();
  check_format(top);
  // Member by member: GCC 12 destroys a nested aggregate twice if a later initializer throws.
  Results results;
  results.complete = top.at("complete").flag();
  results.plan.name = top.text_at("name");
  DevicePlaces devices;
  results.plan.devices = read_devices(top.at("devices"), devices);
  read_member(top, "context", results.context);
  if (const std::optional<Shard>& shard = results.context.shard; shard && !is_valid(*shard)) {
    top.at("context").at("shard").refuse("must have an index from 0 to its count");
  }
  if (const auto comparison = top.find("comparison")) {
    results.comparison = read_comparison(*comparison);
  }

  Places places;
  std::map<std::size_t, std::string> twins;
  file.for_each_item([&](const JsonValue& json) {
    Case item = read_case(json);
    item.device = device_index(json.at("device"), devices);
    item.entry = entry_of(json, item, results.plan.cases);
    if (!places.try_emplace({item.device, item.id}, places.size()).second) {
      json.refuse(fmt::format("repeats the id {} on one device", in_quotes(item.id)));
    }
    Measurement measurement = read_measurement(json, item, results.imported());
    if (const auto measure = json.find("measure");
        !measurement.rounds.empty() && !(measure && measure->find("rounds"))) {
      item.measure.rounds = static_cast<int>(measurement.rounds.size());
    }
    if (const auto twin = json.find("same_as"))
      twins.emplace(results.plan.cases.size(), twin->text());
    results.measurements.push_back(std::move(measurement));
    results.plan.cases.push_back(std::move(item));
  });
  link_twins(results, twins, places);
  return results;
}

}  // namespace gpubench

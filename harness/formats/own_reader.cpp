// Reads gpubench's own JSON: the fields of own_fields.h, what older files lack, and the checks that
// concern more than one field.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "formats/formats.h"
#include "formats/own_fields.h"
#include "formats/readers.h"
#include "results/shards.h"

namespace gpubench {
namespace {

using Kind = JsonValue::Kind;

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

Work work_of(const JsonValue& item, const StoredWork& stored) {
  Work work = static_cast<const Work&>(stored);
  if (work.counted_bytes() == 0 && work.payload_bytes > 0)
    work.convention = ByteConvention::payload;
  // The first files have it only among the derived figures.
  if (const auto metrics = item.find("metrics"); metrics && metrics->kind() == Kind::object) {
    metrics->read_member("bytes_convention", work.convention);
  }
  work.convention = stored.stated_convention.value_or(work.convention);
  return work;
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

// Leaves to the caller what needs the rest of the plan: `entry`, `device` and `same_as`.
Case read_case(const JsonValue& json, StoredCase& stored) {
  Case item{.threshold = kDefaultThreshold};
  json.read_fields(item, stored);
  item.measure = stored.measure.settings;
  item.work = work_of(json, stored.work);
  if (item.benchmark.empty()) item.benchmark = item.id.substr(0, item.id.find('/'));
  if (stored.reason || stored.reason_code) {
    item.reason = {stored.reason_code.value_or(Code()), stored.reason.value_or("")};
  } else if (item.status != Status::ok) {
    item.reason = {Code(), "the file gives no reason"};
  }
  if (!json.find("requested")) item.requested = requested_by_id(item);
  std::ranges::for_each(item.warnings, split_shared_codes);
  for (const JsonValue& each : json.items_at("expectations")) {
    const auto& expectation = item.expectations.emplace_back(each.as<Expectation>());
    if (expectation.applies && !expectation.low && !expectation.high) each.refuse("has no limit");
  }
  return item;
}

Round read_round(const JsonValue& json, Round round) {
  json.read(round);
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
  const auto is_time = [](double time) {
    return time >= kShortestSample && time <= kLongestSample;
  };
  if (const std::optional<Turns>& turns = round.turns;
      turns && (turns->times.empty() || !std::ranges::all_of(turns->times, is_time) ||
                !is_time(turns->mean))) {
    json.at("turns").refuse("must have positive times in seconds");
  }
  if (round.method.launches_per_sample < 1) json.refuse("has a launches_per_sample below 1");
  if (round.calibration.tick < 0) json.refuse("has a negative tick");
  return round;
}

Measurement read_measurement(const JsonValue& json, const Case& item, const StoredCase& stored,
                             bool imported) {
  Measurement measurement;
  if (item.status != Status::ok) return measurement;
  if (!imported && !json.at("verified").flag() && !item.is_unverified() &&
      !has_code(item.warnings, "weak_check")) {
    json.refuse("is 'ok' but not verified, so its times cannot be trusted");
  }
  // A round may have nothing but samples.
  Round usual = stored.measure.usual.value_or(Round{});
  usual.method.timer = item.measure.timer;
  usual.method.launches_per_sample = item.measure.launches_per_sample.value_or(1);
  const std::vector<JsonValue> rounds = json.items_at("rounds");
  if (rounds.empty() && !stored.same_as) json.refuse("is 'ok' but has no samples");
  measurement.rounds.reserve(rounds.size());
  for (const JsonValue& round : rounds) measurement.rounds.push_back(read_round(round, usual));
  if (const auto counters = json.find("counters")) {
    for (const auto& [name, value] : counters->members()) {
      measurement.counters.emplace(name, value.kind() == Kind::null ? NAN : value.number());
    }
  }
  if (const auto hash = json.find("launch_hash")) hash->read(measurement.launch_hash);
  if (const auto compiler = json.find("compiler")) compiler->read(measurement.compiler);
  if (const auto python = json.find("python")) python->read(measurement.python);
  if (const auto scatter = json.find("scatter")) {
    if (!imported || rounds.size() != 1 || measurement.rounds.front().samples.size() != 1) {
      scatter->refuse("is only for another tool's mean, as one round of one sample");
    }
    scatter->read(measurement.scatter);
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
    json.read(device);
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

// For a file without `entry`: neighbours of one name and workload are taken to come from one
// benchmark.
std::size_t entry_after(const std::vector<Case>& earlier, const Case& item) {
  if (earlier.empty() || earlier.back().device != item.device) return 0;
  const Case& last = earlier.back();
  return last.entry + (last.benchmark == item.benchmark && last.workload == item.workload ? 0 : 1);
}

using Places = std::map<std::pair<std::size_t, std::string>, std::size_t>;

// `duplicates` holds the `same_as` of each case that has one.
void link_duplicates(Results& results, const std::map<std::size_t, std::string>& duplicates,
                     const Places& places) {
  for (const auto& duplicate : duplicates) {
    const std::size_t index = duplicate.first;
    const auto refusal = [&](std::string_view complaint) {
      return InputError(fmt::format("cases[{}].same_as is {}, {}", index,
                                    in_quotes(duplicate.second), complaint));
    };
    Case& item = results.plan.cases[index];
    const auto place = places.find({item.device, duplicate.second});
    if (place == places.end() || duplicates.contains(place->second)) {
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
  auto comparison = json.as<Comparison>();
  const std::vector<JsonValue> cases = json.items_at("cases");
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const CaseComparison& item = comparison.cases[index];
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

Results read_own_format(const JsonReader& file) {
  const JsonValue top = file.top();
  check_format(top);
  // Member by member: GCC 12 destroys a nested aggregate twice if a later initializer throws.
  Results results;
  results.complete = top.at("complete").flag();
  results.plan.name = top.text_at("name");
  DevicePlaces devices;
  results.plan.devices = read_devices(top.at("devices"), devices);
  top.read_member("context", results.context);
  top.read_member("soaks", results.soaks);
  if (const std::optional<Shard>& shard = results.context.shard; shard && !is_valid(*shard)) {
    top.at("context").at("shard").refuse("must have an index from 0 to its count");
  }
  if (const auto comparison = top.find("comparison")) {
    results.comparison = read_comparison(*comparison);
  }

  Places places;
  std::map<std::size_t, std::string> duplicates;
  file.for_each_item([&](const JsonValue& json) {
    StoredCase stored;
    Case item = read_case(json, stored);
    item.device = device_index(json.at("device"), devices);
    item.entry = stored.entry.value_or(entry_after(results.plan.cases, item));
    if (!places.try_emplace({item.device, item.id}, places.size()).second) {
      json.refuse(fmt::format("repeats the id {} on one device", in_quotes(item.id)));
    }
    Measurement measurement = read_measurement(json, item, stored, results.imported());
    if (const auto measure = json.find("measure");
        !measurement.rounds.empty() && !(measure && measure->find("rounds"))) {
      item.measure.rounds = static_cast<int>(measurement.rounds.size());
    }
    if (stored.same_as) duplicates.emplace(results.plan.cases.size(), *stored.same_as);
    results.measurements.push_back(std::move(measurement));
    results.plan.cases.push_back(std::move(item));
  });
  link_duplicates(results, duplicates, places);
  return results;
}

}  // namespace gpubench

// Files since 2022 hold lists of named things; earlier ones hold objects, keyed by a display name.
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "interop/importing.h"
#include "interop/readers.h"
#include "results/imported.h"

namespace gpubench {
namespace {

using Kind = JsonValue::Kind;
using Named = std::vector<std::pair<std::string, JsonValue>>;

// The summaries of one way of measuring.
struct Tags {
  std::string_view mean;
  std::string_view deviation;
  std::string_view samples;
  std::string_view bytes_per_s;
  TimerKind timer = TimerKind::event;
  CacheState cache = CacheState::warm;
};

// The best first. Batches give no deviation.
constexpr std::array kTags{
    Tags{"nv/cold/time/gpu/mean", "nv/cold/time/gpu/stdev/relative", "nv/cold/sample_size",
         "nv/cold/bw/global/bytes_per_second", TimerKind::event, CacheState::cold},
    Tags{"Average GPU Time (Cold)", "GPU Relative Standard Deviation (Cold)",
         "Number of Samples (Cold)", "Average Global Memory Throughput", TimerKind::event,
         CacheState::cold},
    Tags{"nv/cpu_only/time/cpu/mean", "nv/cpu_only/time/cpu/stdev/relative",
         "nv/cpu_only/sample_size", "nv/cpu_only/bw/global/bytes_per_second", TimerKind::host},
    Tags{"nv/batch/time/gpu/mean"}, Tags{"Average GPU Time (Batch)"}};

Named named_things(const JsonValue& owner, std::string_view key, std::string_view name_key) {
  Named things;
  const std::optional<JsonValue> all = owner.find(key);
  if (all && all->kind() == Kind::object) {
    for (const auto& [name, thing] : all->members()) things.emplace_back(name, thing);
  } else if (all) {
    for (const JsonValue& thing : all->items()) things.emplace_back(thing.text_at(name_key), thing);
  }
  return things;
}

// Numbers are written as text, so that no digit of a 64-bit integer is lost.
template <typename Number>
Number number_in(const JsonValue& json) {
  const std::string text =
      json.is_number() ? fmt::to_string(json.number()) : std::string(json.text());
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    json.refuse("must be a number, but is " + in_quotes(text));
  }
  return number;
}

// NaN if there is none.
double figure_of(const Named& summaries, std::string_view tag) {
  const auto summary = std::ranges::find(summaries, tag, &Named::value_type::first);
  if (tag.empty() || summary == summaries.end()) return NAN;
  std::optional<JsonValue> holder = summary->second.find("value");
  for (const auto& [name, datum] : named_things(summary->second, "data", "name")) {
    if (name == "value") holder = datum;
  }
  const std::optional<JsonValue> value = holder ? holder->find("value") : std::nullopt;
  return value ? number_in<double>(*value) : NAN;
}

// A state's name rounds them to five digits, so it is no identity.
Params read_axes(const JsonValue& state) {
  Params params;
  for (const auto& [name, axis] : named_things(state, "axis_values", "name")) {
    const std::string type = axis.text_at("type");
    if (type == "int64") {
      params.set(name, number_in<std::int64_t>(axis.at("value")));
    } else if (type == "float64") {
      // Drops the error that a range gathers, as in 0.00030000000000000003.
      const std::string text = fmt::format("{:.12g}", number_in<double>(axis.at("value")));
      const double rounded = std::strtod(text.c_str(), nullptr);
      params.set(name, std::isfinite(rounded) ? Value(rounded) : Value(text));
    } else {
      params.set(name, axis.text_at("value"));
    }
  }
  return params;
}

Case case_of(const std::string& benchmark, Params params, std::set<std::string>& taken) {
  for (std::int64_t repeat = 2;; ++repeat) {
    std::string id = benchmark;
    for (const auto& [name, value] : params) id += fmt::format("/{}={}", name, to_text(value));
    if (taken.insert(id).second) return imported_case(id, benchmark, std::move(params));
    params.set("repeat", repeat);
  }
}

Measurement read_state(const JsonValue& state, const DeviceInfo& device, Case& item) {
  if (state.flag_at("is_skipped")) {
    const std::string reason = state.text_at("skip_reason");
    const bool threw = reason.starts_with("Unexpected error");
    set_status(item, threw ? Status::failed : Status::skipped, threw ? "fault" : "skipped", reason);
    return {};
  }
  const Named summaries = named_things(state, "summaries", "tag");
  const auto* found = std::ranges::find_if(
      kTags, [&](const Tags& each) { return !std::isnan(figure_of(summaries, each.mean)); });
  const Tags& tags = found != kTags.end() ? *found : kTags.front();
  item.measure.timer = tags.timer;
  item.measure.cache = tags.cache;
  const double seconds = figure_of(summaries, tags.mean);
  Measurement measurement = measurement_of_means(item, {&seconds, 1});
  if (item.status != Status::ok) return measurement;
  measurement.scatter =
      scatter_of(figure_of(summaries, tags.samples), figure_of(summaries, tags.deviation));
  // Only the sum of the bytes read and written is known.
  item.work.read_bytes = bytes_from_rate(figure_of(summaries, tags.bytes_per_s), seconds);
  if (item.work.read_bytes > 0 && tags.timer == TimerKind::event) {
    item.work.peak_bytes_per_s = device.peak_bytes_per_s;
  }
  return measurement;
}

DeviceInfo read_device(const JsonValue& json) {
  const auto size = [&](std::string_view key, std::int64_t most) {
    const std::optional<JsonValue> member = json.find(key);
    return member ? member->integer(0, most) : 0;
  };
  const auto index = static_cast<int>(json.at("id").integer(0, INT32_MAX));
  DeviceInfo device{.id = fmt::format("cuda:{}", index),
                    .backend = "cuda",
                    .index = index,
                    .name = json.text_at("name"),
                    .vendor = Vendor::nvidia,
                    .is_gpu = true,
                    .runs_simt = true,
                    .processors = static_cast<int>(size("number_of_sms", INT32_MAX)),
                    .memory_bytes = size("global_memory_size", INT64_MAX),
                    .cache_bytes = size("l2_cache_size", INT64_MAX)};
  if (const std::int64_t version = size("sm_version", INT32_MAX); version > 0) {
    device.arch = fmt::format("sm_{}", version / 10);
  }
  if (const std::int64_t peak = size("global_memory_bus_bandwidth", INT64_MAX); peak > 0) {
    device.peak_bytes_per_s = static_cast<double>(peak);
    device.peak_origin = "as nvbench gives it";
  }
  return device;
}

void read_meta(const JsonValue& meta, Context& context) {
  const std::optional<JsonValue> versions = meta.find("version");
  if (const auto version = versions ? versions->find("json") : std::nullopt;
      version && version->at("major").number() > 1) {
    throw InputError(
        fmt::format("it is version {} of nvbench's format, and this gpubench reads version 1",
                    version->at("major").number()));
  }
  for (const JsonValue& word : meta.items_at("argv")) context.command.emplace_back(word.text());
}

}  // namespace

Results read_nvbench(const JsonValue& top) {
  Results results = imported_results(kNvbench);
  if (const auto meta = top.find("meta")) read_meta(*meta, results.context);
  constexpr int kHost = -1;
  std::map<std::int64_t, DeviceInfo> listed{
      {kHost, {.id = "cpu", .backend = "cpu", .name = "unknown (nvbench)", .processors = 0}}};
  for (const JsonValue& json : top.items_at("devices")) {
    const DeviceInfo device = read_device(json);
    listed[device.index] = device;
  }

  // It lists every GPU of the machine, used or not, and its benchmarks visit them in turn.
  std::map<std::int64_t, Named> states;
  for (const JsonValue& benchmark : top.at("benchmarks").items()) {
    for (const auto& [name, state] : named_things(benchmark, "states", "name")) {
      const std::optional<JsonValue> device = state.find("device");
      const std::int64_t index = device ? device->integer(kHost, INT32_MAX) : kHost;
      if (!listed.contains(index)) state.refuse("ran on a device that 'devices' lacks");
      states[index].emplace_back(benchmark.at("name").text(), state);
    }
  }
  for (const auto& [index, on_device] : states) {
    const DeviceInfo& device = results.plan.devices.emplace_back(listed.at(index));
    std::set<std::string> ids;
    for (const auto& [benchmark, state] : on_device) {
      Case item = case_of(benchmark, read_axes(state), ids);
      item.device = results.plan.devices.size() - 1;
      Measurement measurement = read_state(state, device, item);
      append_case(results, std::move(item), std::move(measurement));
    }
  }
  return results;
}

}  // namespace gpubench

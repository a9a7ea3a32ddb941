// Files since 2022 hold lists of named things; earlier ones hold objects, keyed by a display name.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/nvbench/run.h"
#include "formats/readers.h"

namespace gpubench {
namespace {

using Kind = JsonValue::Kind;
using Named = std::vector<std::pair<std::string, JsonValue>>;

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
  const std::optional<Number> number = nvbench::number_from<Number>(text);
  if (!number) json.refuse("must be a number, but is " + in_quotes(text));
  return *number;
}

// Absent if it has no value, or has text.
std::optional<double> figure_of(const JsonValue& summary) {
  std::optional<JsonValue> holder = summary.find("value");
  for (const auto& [name, datum] : named_things(summary, "data", "name")) {
    if (name == "value") holder = datum;
  }
  if (!holder || holder->kind() != Kind::object || holder->text_at("type") == "string") return {};
  const std::optional<JsonValue> value = holder->find("value");
  return value ? std::optional(number_in<double>(*value)) : std::nullopt;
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

nvbench::State read_state(std::string_view benchmark, const JsonValue& json) {
  nvbench::State state{.benchmark = std::string(benchmark), .axes = read_axes(json)};
  if (json.flag_at("is_skipped")) {
    state.skip_reason = json.text_at("skip_reason");
    return state;
  }
  for (const auto& [tag, summary] : named_things(json, "summaries", "tag")) {
    const std::optional<double> figure = figure_of(summary);
    if (!figure) continue;
    state.summaries.emplace(tag, *figure);
    if (summary.find("tag") && !tag.starts_with("nv/") && std::isfinite(*figure)) {
      state.own_counters.emplace(tag, *figure);
    }
  }
  return state;
}

DeviceInfo read_device(const JsonValue& json) {
  const auto size = [&](std::string_view key, std::int64_t most) {
    const std::optional<JsonValue> member = json.find(key);
    return member ? member->integer(0, most) : 0;
  };
  return nvbench::gpu(static_cast<int>(json.at("id").integer(0, INT32_MAX)), json.text_at("name"),
                      {.sm_version = size("sm_version", INT32_MAX),
                       .sms = size("number_of_sms", INT32_MAX),
                       .memory_bytes = size("global_memory_size", INT64_MAX),
                       .cache_bytes = size("l2_cache_size", INT64_MAX),
                       .peak_bytes_per_s = size("global_memory_bus_bandwidth", INT64_MAX)});
}

// A CPU-only benchmark has null for its list of devices. Its states still have a `device`, which is
// an arbitrary number: nvbench takes it from a device that is not there.
bool is_cpu_only(const JsonValue& benchmark) {
  return std::ranges::any_of(benchmark.members(), [](const auto& member) {
    return member.first == "devices" && member.second.kind() == Kind::null;
  });
}

void read_meta(const JsonValue& meta, nvbench::Run& run) {
  const std::optional<JsonValue> versions = meta.find("version");
  if (const auto version = versions ? versions->find("json") : std::nullopt;
      version && version->at("major").number() > 1) {
    throw InputError(
        fmt::format("it is version {} of nvbench's format, and this gpubench reads version 1",
                    version->at("major").number()));
  }
  for (const JsonValue& word : meta.items_at("argv")) run.command.emplace_back(word.text());
}

}  // namespace

Results read_nvbench(const JsonValue& top) {
  nvbench::Run run;
  if (const auto meta = top.find("meta")) read_meta(*meta, run);
  for (const JsonValue& json : top.items_at("devices")) {
    const DeviceInfo device = read_device(json);
    run.devices[device.index] = device;
  }
  for (const JsonValue& benchmark : top.at("benchmarks").items()) {
    const bool cpu_only = is_cpu_only(benchmark);
    for (const auto& [name, json] : named_things(benchmark, "states", "name")) {
      nvbench::State state = read_state(benchmark.at("name").text(), json);
      const bool on_host = cpu_only || state.summaries.contains(nvbench::kCpuOnly.mean);
      const std::int64_t index = on_host ? nvbench::kHost : json.at("device").integer(0, INT32_MAX);
      if (!on_host && !run.devices.contains(index)) {
        json.refuse("ran on a device that 'devices' lacks");
      }
      run.states[index].push_back(std::move(state));
    }
  }
  return nvbench::results_of(std::move(run));
}

}  // namespace gpubench

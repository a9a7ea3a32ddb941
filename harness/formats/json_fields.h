// The JSON form of plain values, which results, journals and workers' messages share. A struct gets
// one by listing its fields; an enumeration is its name, and an absent value is null.
#pragma once

#include <nlohmann/json.hpp>
#include <tuple>

#include "model/results.h"

namespace gpubench {

using Json = nlohmann::ordered_json;

// Text that is not UTF-8, such as an old file name, is mended rather than refused.
inline std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

template <typename Struct>
inline constexpr auto kFields = nullptr;

template <typename Struct>
concept HasFields = requires { std::get<0>(kFields<Struct>); };

template <typename Member>
constexpr std::pair<const char*, Member> field(const char* name, Member member) {
  return {name, member};
}

template <>
inline constexpr auto kFields<Note> =
    std::tuple(field("code", &Note::code), field("message", &Note::message));

template <>
inline constexpr auto kFields<Substitution> =
    std::tuple(field("param", &Substitution::param), field("requested", &Substitution::requested),
               field("used", &Substitution::used), field("reason", &Substitution::reason));

template <>
inline constexpr auto kFields<Shard> =
    std::tuple(field("index", &Shard::index), field("count", &Shard::count),
               field("plan_hash", &Shard::plan_hash));

template <>
inline constexpr auto kFields<Context> = std::tuple(
    field("host", &Context::host), field("date", &Context::date),
    field("gpubench", &Context::gpubench), field("build", &Context::build),
    field("tool", &Context::tool), field("command", &Context::command),
    field("suite", &Context::suite), field("seed", &Context::seed),
    field("data_seed", &Context::data_seed), field("system", &Context::system),
    field("cpu_affinity", &Context::cpu_affinity), field("numa_nodes", &Context::numa_nodes),
    field("memory_policy", &Context::memory_policy), field("cpu_governor", &Context::cpu_governor),
    field("rank", &Context::rank), field("gpus_masked", &Context::gpus_masked),
    field("shard", &Context::shard), field("absent_shards", &Context::absent_shards),
    field("soak_seconds", &Context::soak_seconds));

template <>
inline constexpr auto kFields<DeviceInfo> = std::tuple(
    field("id", &DeviceInfo::id), field("backend", &DeviceInfo::backend),
    field("index", &DeviceInfo::index), field("name", &DeviceInfo::name),
    field("vendor", &DeviceInfo::vendor), field("arch", &DeviceInfo::arch),
    field("uuid", &DeviceInfo::uuid), field("pci_address", &DeviceInfo::pci_address),
    field("partition", &DeviceInfo::partition), field("serial", &DeviceInfo::serial),
    field("firmware", &DeviceInfo::firmware), field("driver", &DeviceInfo::driver),
    field("local_cpus", &DeviceInfo::local_cpus), field("numa_node", &DeviceInfo::numa_node),
    field("is_gpu", &DeviceInfo::is_gpu), field("runs_simt", &DeviceInfo::runs_simt),
    field("warp_size", &DeviceInfo::warp_size), field("warp_sizes", &DeviceInfo::warp_sizes),
    field("processors", &DeviceInfo::processors), field("memory_bytes", &DeviceInfo::memory_bytes),
    field("host_memory_bytes", &DeviceInfo::host_memory_bytes),
    field("host_numa_nodes", &DeviceInfo::host_numa_nodes),
    field("cache_bytes", &DeviceInfo::cache_bytes),
    field("shared_bytes", &DeviceInfo::shared_bytes),
    field("max_clock_hz", &DeviceInfo::max_clock_hz),
    field("rated_clock_hz", &DeviceInfo::rated_clock_hz),
    field("peak_bytes_per_s", &DeviceInfo::peak_bytes_per_s),
    field("peak_origin", &DeviceInfo::peak_origin), field("gpu_count", &DeviceInfo::gpu_count),
    field("peers", &DeviceInfo::peers),
    field("tensor_core_dtypes", &DeviceInfo::tensor_core_dtypes),
    field("has_events", &DeviceInfo::has_events), field("has_graphs", &DeviceInfo::has_graphs),
    field("graphs_wait_for_host", &DeviceInfo::graphs_wait_for_host),
    field("has_managed_memory", &DeviceInfo::has_managed_memory),
    field("has_grid_barrier", &DeviceInfo::has_grid_barrier),
    field("clock_ticks_per_s", &DeviceInfo::clock_ticks_per_s),
    field("confidential", &DeviceInfo::confidential), field("mig", &DeviceInfo::mig),
    field("mps", &DeviceInfo::mps), field("watched_by", &DeviceInfo::watched_by),
    field("assumed", &DeviceInfo::assumed), field("notices", &DeviceInfo::notices));

template <>
inline constexpr auto kFields<Telemetry> = std::tuple(
    field("clock_hz", &Telemetry::clock_hz), field("max_clock_hz", &Telemetry::max_clock_hz),
    field("memory_clock_hz", &Telemetry::memory_clock_hz), field("power_w", &Telemetry::power_w),
    field("power_limit_w", &Telemetry::power_limit_w),
    field("default_power_limit_w", &Telemetry::default_power_limit_w),
    field("temperature_c", &Telemetry::temperature_c),
    field("pcie_generation", &Telemetry::pcie_generation),
    field("pcie_max_generation", &Telemetry::pcie_max_generation),
    field("pcie_width", &Telemetry::pcie_width),
    field("pcie_max_width", &Telemetry::pcie_max_width),
    field("pcie_peer_width", &Telemetry::pcie_peer_width),
    field("other_processes", &Telemetry::other_processes),
    field("throttle_reasons", &Telemetry::throttle_reasons));

template <>
inline constexpr auto kFields<Calibration> =
    std::tuple(field("tick", &Calibration::tick), field("empty", &Calibration::empty));

template <>
inline constexpr auto kFields<Method> =
    std::tuple(field("timer", &Method::timer), field("gate", &Method::gate),
               field("launches_per_sample", &Method::launches_per_sample));

template <>
inline constexpr auto kFields<Round> = std::tuple(
    field("samples", &Round::samples), field("throttled", &Round::throttled),
    field("method", &Round::method), field("calibration", &Round::calibration),
    field("warmup_launches", &Round::warmup_launches), field("steady", &Round::steady),
    field("stop", &Round::stop), field("evicted_bytes", &Round::evicted_bytes),
    field("wall_seconds", &Round::wall_seconds),
    field("preempted_seconds", &Round::preempted_seconds),
    field("cycles_per_s", &Round::cycles_per_s), field("peak_flop_per_s", &Round::peak_flop_per_s),
    field("position", &Round::position), field("telemetry", &Round::telemetry));

}  // namespace gpubench

namespace nlohmann {

template <gpubench::HasFields Struct>
struct adl_serializer<Struct, void> {
  static void to_json(gpubench::Json& json, const Struct& value) {
    std::apply([&](auto... each) { (json.emplace(each.first, value.*each.second), ...); },
               gpubench::kFields<Struct>);
  }
  static void from_json(const gpubench::Json& json, Struct& value) {
    std::apply([&](auto... each) { (json.at(each.first).get_to(value.*each.second), ...); },
               gpubench::kFields<Struct>);
  }
};

template <gpubench::NamedEnum Enum>
struct adl_serializer<Enum, void> {
  static void to_json(gpubench::Json& json, Enum value) { json = gpubench::name_of(value); }
  static void from_json(const gpubench::Json& json, Enum& value) {
    value = gpubench::parse_enum<Enum>(json.get<std::string>(), "name");
  }
};

template <>
struct adl_serializer<gpubench::Code, void> {
  static void to_json(gpubench::Json& json, gpubench::Code code) { json = code.name(); }
  static void from_json(const gpubench::Json& json, gpubench::Code& code) {
    code = gpubench::Code::read(json.get<std::string>());
  }
};

template <typename T>
struct adl_serializer<std::optional<T>, void> {
  static void to_json(gpubench::Json& json, const std::optional<T>& value) {
    json = value ? gpubench::Json(*value) : gpubench::Json();
  }
  static void from_json(const gpubench::Json& json, std::optional<T>& value) {
    value = json.is_null() ? std::nullopt : std::optional(json.get<T>());
  }
};

template <>
struct adl_serializer<gpubench::Params, void> {
  static void to_json(gpubench::Json& json, const gpubench::Params& params) {
    json = gpubench::Json::object();
    for (const gpubench::Params::Entry& entry : params) {
      std::visit([&](const auto& value) { json.emplace(entry.first, value); }, entry.second);
    }
  }
  static void from_json(const gpubench::Json& json, gpubench::Params& params) {
    for (const auto& [name, value] : json.items()) {
      if (value.is_boolean()) {
        params.set(name, value.get<bool>());
      } else if (value.is_number_integer()) {
        params.set(name, value.get<std::int64_t>());
      } else if (value.is_number()) {
        params.set(name, value.get<double>());
      } else {
        params.set(name, value.get<std::string>());
      }
    }
  }
};

}  // namespace nlohmann

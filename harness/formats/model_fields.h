// The JSON of the plain values that results, journals, tuning caches and workers' messages share.
#pragma once

#include "core/json/reader.h"
#include "core/json/writer.h"
#include "model/results.h"

namespace gpubench {

template <>
struct JsonForm<Code> {
  static void write(JsonWriter& json, std::string_view key, Code code) {
    json.add(key, code.name());
  }
  static void read(const JsonValue& json, Code& code) { code = Code::read(json.text()); }
};

// A parameter keeps its type, so a real number that is whole is written as 2.0.
template <>
struct JsonForm<Params> {
  static void write(JsonWriter& json, std::string_view key, const Params& params);
  static void read(const JsonValue& json, Params& params);
};

template <>
struct JsonForm<Value> {
  static void write(JsonWriter& json, std::string_view key, const Value& value);
};

template <>
inline constexpr auto kFields<CompilerInfo> = [](auto& visit, auto& compiler) {
  visit(field("name", compiler.name), field("version", compiler.version),
        field("options", compiler.options));
};

template <>
inline constexpr auto kFields<PythonInfo> = [](auto& visit, auto& python) {
  visit(field("version", python.version), field("packages", python.packages),
        field("modules", python.modules), field("unwatched_files", python.unwatched_files));
};

template <>
inline constexpr auto kFields<KernelTime> = [](auto& visit, auto& time) {
  constexpr FieldRule kAmount{.most = 1e12};
  visit(field("count", time.count, kAmount), field("seconds", time.seconds, kAmount));
};

template <>
inline constexpr auto kFields<Note> = [](auto& visit, auto& note) {
  visit(field("code", note.code), field("message", note.message));
};

template <>
inline constexpr auto kFields<Substitution> = [](auto& visit, auto& change) {
  visit(field("param", change.param), field("requested", change.requested),
        field("used", change.used), field("reason", change.reason));
};

template <>
inline constexpr auto kFields<Variant> = [](auto& visit, auto& variant) {
  visit(field("name", variant.name, kRequired), field("group", variant.group, kRequired),
        field("position", variant.position));
};

template <>
inline constexpr auto kFields<Shard> = [](auto& visit, auto& shard) {
  visit(field("index", shard.index), field("count", shard.count),
        field("plan_hash", shard.plan_hash));
};

template <>
inline constexpr auto kFields<Context> = [](auto& visit, auto& context) {
  visit(field("host", context.host), field("date", context.date),
        field("gpubench", context.gpubench), field("build", context.build),
        field("tool", context.tool), field("command", context.command),
        field("suite", context.suite), field("seed", context.seed),
        field("data_seed", context.data_seed), field("system", context.system),
        field("cpu_affinity", context.cpu_affinity), field("numa_nodes", context.numa_nodes),
        field("memory_policy", context.memory_policy), field("cpu_governor", context.cpu_governor),
        field("rank", context.rank), field("gpus_masked", context.gpus_masked),
        field("shard", context.shard), field("absent_shards", context.absent_shards),
        field("soak_seconds", context.soak_seconds));
};

template <>
inline constexpr auto kFields<DeviceInfo> = [](auto& visit, auto& device) {
  visit(field("id", device.id, kRequired), field("backend", device.backend),
        field("index", device.index), field("name", device.name), field("vendor", device.vendor),
        field("arch", device.arch), field("uuid", device.uuid),
        field("pci_address", device.pci_address), field("partition", device.partition),
        field("serial", device.serial), field("firmware", device.firmware),
        field("driver", device.driver), field("local_cpus", device.local_cpus),
        field("numa_node", device.numa_node), field("is_gpu", device.is_gpu),
        field("runs_simt", device.runs_simt), field("warp_size", device.warp_size),
        field("warp_sizes", device.warp_sizes), field("processors", device.processors),
        field("memory_bytes", device.memory_bytes),
        field("host_memory_bytes", device.host_memory_bytes),
        field("host_numa_nodes", device.host_numa_nodes), field("cache_bytes", device.cache_bytes),
        field("shared_bytes", device.shared_bytes), field("max_clock_hz", device.max_clock_hz),
        field("rated_clock_hz", device.rated_clock_hz),
        field("peak_bytes_per_s", device.peak_bytes_per_s),
        field("peak_origin", device.peak_origin), field("gpu_count", device.gpu_count),
        field("peers", device.peers), field("tensor_core_dtypes", device.tensor_core_dtypes),
        field("has_events", device.has_events), field("has_graphs", device.has_graphs),
        field("graphs_wait_for_host", device.graphs_wait_for_host),
        field("has_managed_memory", device.has_managed_memory),
        field("has_grid_barrier", device.has_grid_barrier),
        field("clock_ticks_per_s", device.clock_ticks_per_s),
        field("confidential", device.confidential), field("mig", device.mig),
        field("mps", device.mps), field("watched_by", device.watched_by),
        field("assumed", device.assumed), field("notices", device.notices));
};

template <>
inline constexpr auto kFields<Telemetry> = [](auto& visit, auto& state) {
  visit(field("clock_hz", state.clock_hz), field("max_clock_hz", state.max_clock_hz),
        field("memory_clock_hz", state.memory_clock_hz), field("power_w", state.power_w),
        field("power_limit_w", state.power_limit_w),
        field("default_power_limit_w", state.default_power_limit_w),
        field("temperature_c", state.temperature_c),
        field("pcie_generation", state.pcie_generation),
        field("pcie_max_generation", state.pcie_max_generation),
        field("pcie_width", state.pcie_width), field("pcie_max_width", state.pcie_max_width),
        field("pcie_peer_width", state.pcie_peer_width),
        field("other_processes", state.other_processes),
        field("throttle_reasons", state.throttle_reasons));
};

template <>
inline constexpr auto kFields<Calibration> = [](auto& visit, auto& calibration) {
  visit(field("tick", calibration.tick), field("empty", calibration.empty));
};

template <>
inline constexpr auto kFields<Method> = [](auto& visit, auto& method) {
  visit(field("timer", method.timer), field("gate", method.gate),
        field("launches_per_sample", method.launches_per_sample));
};

template <>
inline constexpr auto kFields<Turns> = [](auto& visit, auto& turns) {
  visit(field("id", turns.id), field("times", turns.times), field("mean", turns.mean));
};

template <>
inline constexpr auto kFields<Round> = [](auto& visit, auto& round) {
  visit(field("samples", round.samples), field("throttled", round.throttled),
        field("method", round.method), field("calibration", round.calibration),
        field("warmup_launches", round.warmup_launches),
        field("checked_launches", round.checked_launches), field("steady", round.steady),
        field("stop", round.stop), field("evicted_bytes", round.evicted_bytes),
        field("wall_seconds", round.wall_seconds),
        field("preempted_seconds", round.preempted_seconds),
        field("cycles_per_s", round.cycles_per_s), field("peak_flop_per_s", round.peak_flop_per_s),
        field("position", round.position), field("telemetry", round.telemetry),
        field("turns", round.turns), field("host_seconds", round.host_seconds, {.most = 1e12}),
        field("first_call_seconds", round.first_call_seconds, {.most = 1e12}),
        field("kernels", round.kernels), field("clock_hz", round.clock_hz, {.most = 1e12}),
        field("joules", round.joules, {.most = 1e12}));
};

template <>
inline constexpr auto kFields<SoakReading> = [](auto& visit, auto& reading) {
  constexpr FieldRule kAmount{.most = 1e24};
  visit(field("seconds", reading.seconds, kAmount),
        field("flop_per_s", reading.flop_per_s, kAmount),
        field("clock_hz", reading.clock_hz, kAmount), field("power_w", reading.power_w, kAmount),
        field("temperature_c", reading.temperature_c, {.least = -1e6, .most = 1e6}));
};

template <>
inline constexpr auto kFields<Soak> = [](auto& visit, auto& soak) {
  visit(field("device", soak.device, kRequired), field("load", soak.load),
        field("failure", soak.failure), field("compared_results", soak.compared_results),
        field("errors_before", soak.errors_before), field("errors_after", soak.errors_after),
        field("readings", soak.readings));
};

}  // namespace gpubench

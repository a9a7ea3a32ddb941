// What the supervisor and a worker say to each other: one JSON object to a line.
//
//   {"order": NAME, "with": VALUE}, answered by any number of {} as heartbeats, and then
//   {"answer": VALUE} or {"failure": NAME, "message": TEXT}. After a failure the worker exits.
//   {"long_step": true} is a heartbeat after which the next may take far longer.
//   A worker that has partners also sends {"waiting": REPORT}, and blocks until it gets
//   {"turn": ORDER}. A null order lets it go on with its round.
#pragma once

#include "formats/model_fields.h"
#include "measure/measure_case.h"
#include "workload/recipe.h"

namespace gpubench {

// Two builds' workers take turns only if they agree on this, and on the fields below. Raise it when
// a message changes its meaning and keeps its fields.
inline constexpr int kProtocolVersion = 1;

enum class Order : std::uint8_t { list, open, measure, check_timers, describe_library, compile };

template <>
inline constexpr auto kEnumNames<Order> =
    names("list", "open", "measure", "check_timers", "describe_library", "compile");

struct LibraryQuery {
  std::string name;
  DeviceInfo device;
};

template <>
inline constexpr auto kFields<LibraryQuery> = [](auto& visit, auto& query) {
  visit(field("name", query.name), field("device", query.device));
};

template <>
inline constexpr auto kFields<BackendReport> = [](auto& visit, auto& backend) {
  visit(field("name", backend.name), field("state", backend.state), field("detail", backend.detail),
        field("devices", backend.devices));
};

template <>
inline constexpr auto kFields<MeasureSettings> = [](auto& visit, auto& measure) {
  visit(field("timer", measure.timer), field("timer_forced", measure.timer_forced),
        field("cache", measure.cache), field("launch", measure.launch),
        field("statistic", measure.statistic), field("rounds", measure.rounds),
        field("warmup_launches", measure.warmup_launches),
        field("warmup_seconds", measure.warmup_seconds), field("samples", measure.samples),
        field("launches_per_sample", measure.launches_per_sample),
        field("precision", measure.precision), field("max_time", measure.max_time),
        field("timeout", measure.timeout));
};

template <>
inline constexpr auto kFields<Allowance> = [](auto& visit, auto& allowance) {
  visit(field("seconds", allowance.seconds), field("samples", allowance.samples),
        field("loaded_telemetry", allowance.loaded_telemetry),
        field("share_of_max_time", allowance.share_of_max_time));
};

template <>
inline constexpr auto kFields<Formula> = [](auto& visit, auto& formula) {
  visit(field("text", formula.text), field("where", formula.where));
};

template <>
inline constexpr auto kFields<Macro> =
    [](auto& visit, auto& macro) { visit(field("name", macro.name), field("text", macro.text)); };

template <>
inline constexpr auto kFields<Launch> = [](auto& visit, auto& launch) {
  visit(field("entry", launch.entry), field("grid", launch.grid), field("block", launch.block),
        field("cluster", launch.cluster), field("shared_bytes", launch.shared_bytes),
        field("cooperative", launch.cooperative), field("args", launch.args));
};

template <>
inline constexpr auto kFields<Routine> = [](auto& visit, auto& routine) {
  visit(field("kind", routine.kind), field("path", routine.path),
        field("launches", routine.launches), field("include", routine.include),
        field("options", routine.options), field("macros", routine.macros),
        field("templates", routine.templates), field("compiler", routine.compiler),
        field("folder", routine.folder), field("arrays", routine.arrays),
        field("setup", routine.setup));
};

template <>
inline constexpr auto kFields<TensorSource> = [](auto& visit, auto& source) {
  visit(field("file", source.file), field("tensor", source.tensor));
};

template <>
inline constexpr auto kFields<InitialContents> = [](auto& visit, auto& init) {
  visit(field("tensor", init.tensor), field("distribution", init.distribution),
        field("first", init.first), field("second", init.second), field("seed", init.seed),
        field("is_fixed", init.is_fixed));
};

template <>
inline constexpr auto kFields<Argument> = [](auto& visit, auto& argument) {
  visit(field("name", argument.name), field("where", argument.where), field("type", argument.type),
        field("value", argument.value), field("shape", argument.shape),
        field("role", argument.role), field("init", argument.init),
        field("expected", argument.expected),
        field("leading_dimension", argument.leading_dimension),
        field("is_global", argument.is_global));
};

template <>
inline constexpr auto kFields<Parameter> = [](auto& visit, auto& parameter) {
  visit(field("name", parameter.name), field("where", parameter.where),
        field("kind", parameter.kind), field("argument", parameter.argument),
        field("in_buffer", parameter.offset), field("descendants", parameter.descendants),
        field("alignment", parameter.alignment), field("box", parameter.box),
        field("swizzle_bytes", parameter.swizzle_bytes),
        field("l2_promotion_bytes", parameter.l2_promotion_bytes));
};

template <>
inline constexpr auto kFields<KernelRecipe> = [](auto& visit, auto& recipe) {
  visit(field("routine", recipe.routine), field("args", recipe.args),
        field("parameters", recipe.parameters), field("globals", recipe.globals),
        field("blocks_host", recipe.blocks_host), field("is_variant", recipe.is_variant),
        field("reference", recipe.reference),
        field("reference_is_apart", recipe.reference_is_apart), field("rtol", recipe.rtol),
        field("atol", recipe.atol), field("read_bytes", recipe.read_bytes),
        field("written_bytes", recipe.written_bytes), field("flop_count", recipe.flop_count),
        field("variables", recipe.variables), field("first_candidate", recipe.first_candidate));
};

template <>
inline constexpr auto kFields<RoundRequest> = [](auto& visit, auto& request) {
  visit(field("id", request.id), field("mismatch_folder", request.mismatch_folder),
        field("workload", request.workload), field("recipe", request.recipe),
        field("kernel_hash", request.kernel_hash), field("params", request.params),
        field("settings", request.settings), field("surest_gate", request.surest_blocker),
        field("allowance", request.allowance), field("verify_before", request.verify_before),
        field("verify_after", request.verify_after), field("in_step", request.in_step),
        field("in_turns", request.in_turns), field("round", request.round),
        field("needs_new_values", request.needs_new_values),
        field("partners_choice", request.partners_choice),
        field("soak_seconds", request.soak_seconds));
};

struct CaseOnDevice {
  RoundRequest round;
  DeviceInfo device;
};

template <>
inline constexpr auto kFields<CaseOnDevice> = [](auto& visit, auto& request) {
  visit(field("round", request.round), field("device", request.device));
};

template <>
inline constexpr auto kFields<TurnOrder> = [](auto& visit, auto& order) {
  visit(field("lead_in", order.lead_in), field("processor", order.processor));
};

template <>
inline constexpr auto kFields<TurnReport> = [](auto& visit, auto& report) {
  visit(field("seconds", report.seconds), field("processor", report.processor),
        field("chosen", report.chosen), field("never_idles", report.never_idles));
};

template <>
inline constexpr auto kFields<RoundReport> = [](auto& visit, auto& report) {
  visit(field("round", report.round), field("counters", report.counters),
        field("chosen", report.chosen), field("warnings", report.warnings),
        field("launch_hash", report.launch_hash), field("compiler", report.compiler),
        field("python", report.python), field("soak", report.soak));
};

template <>
inline constexpr auto kFields<TimerCheck> = [](auto& visit, auto& check) {
  visit(field("timer", check.timer), field("calibration", check.calibration),
        field("waited", check.waited), field("measured", check.measured),
        field("fault", check.fault));
};

}  // namespace gpubench

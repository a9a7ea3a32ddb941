#include "kernels/common/param_specs.h"

namespace gpubench {

ParamSpec choice_param(std::string_view name, std::vector<std::string_view> choices,
                       std::string_view help) {
  return {.name = name,
          .type = ParamType::choice,
          .fallback = std::string(choices.front()),
          .help = help,
          .choices = std::move(choices)};
}

ParamSpec flag_param(std::string_view name, bool fallback, std::string_view help) {
  return {.name = name, .type = ParamType::boolean, .fallback = fallback, .help = help};
}

ParamSpec offset_param(std::string_view name, std::string_view help) {
  return {.name = name, .fallback = std::int64_t{0}, .help = help, .least = 0, .most = 1 << 21};
}

ParamSpec gpu_param(std::string_view name, ParamRole role, std::string_view help) {
  return {.name = name, .fallback = kAuto, .help = help, .least = 0, .most = 1023, .role = role};
}

ParamSpec bytes_param(std::string_view help) {
  return {.name = "bytes",
          .type = ParamType::bytes,
          .fallback = kAuto,
          .help = help,
          .most = 0x1p60,
          .role = ParamRole::size};
}

ParamSpec dtype_param(std::vector<std::string_view> choices, std::string_view help) {
  ParamSpec spec = choice_param("dtype", std::move(choices), help);
  spec.type = ParamType::dtype;
  spec.role = ParamRole::dtype;
  return spec;
}

ParamSpec engine_param(std::string_view help) {
  ParamSpec spec = choice_param("engine", {"copy", "kernel"}, help);
  spec.may_tune = true;
  spec.role = ParamRole::implementation;
  return spec;
}

ParamSpec mode_param() {
  return choice_param("mode", {"async", "sync"},
                      "sync waits for each one, and is timed by the host");
}

void time_on_host(Traits& traits) {
  traits.blocks_host = true;
  traits.host_timed = true;
  traits.capturable = false;
}

}  // namespace gpubench

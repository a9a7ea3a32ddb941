// The parameters, and kinds of parameter, that several workloads have.
#pragma once

#include <string_view>
#include <vector>

#include "workload/workload.h"

namespace gpubench {

// The first choice is the default.
ParamSpec choice_param(std::string_view name, std::vector<std::string_view> choices,
                       std::string_view help);

template <NamedEnum Enum>
ParamSpec enum_param(std::string_view name, Enum fallback, std::string_view help) {
  ParamSpec spec = choice_param(name, {kEnumNames<Enum>.begin(), kEnumNames<Enum>.end()}, help);
  spec.fallback = std::string(name_of(fallback));
  return spec;
}

ParamSpec flag_param(std::string_view name, bool fallback, std::string_view help);
// Bytes by which a buffer is misaligned, for Placement::offset.
ParamSpec offset_param(std::string_view name, std::string_view help);
// A GPU's index, `each` or `auto`.
ParamSpec gpu_param(std::string_view name, ParamRole role, std::string_view help);

// `bytes`, which is `auto` by default. automatic_size gives that a value.
ParamSpec bytes_param(std::string_view help);
// `dtype`. The first choice is the default.
ParamSpec dtype_param(std::vector<std::string_view> choices, std::string_view help);
// `engine`: `copy` for the driver's or the C library's call, and `kernel` for ours.
ParamSpec engine_param(std::string_view help);
// `mode`: `async`, or `sync`, which needs time_on_host.
ParamSpec mode_param();

// For work that the host waits for, or does itself.
void time_on_host(Traits& traits);

}  // namespace gpubench

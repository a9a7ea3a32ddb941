// What a case's parameters mean. The harness asks for a role, and never for a name.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/plan.h"
#include "workload/schema.h"

namespace gpubench {

// Gives each case that was read from a file the schema of its workload. Another tool's cases, and
// those of a workload that is not among `workloads`, get the roles and metrics of them all.
void attach_schemas(Plan& plan, Workloads workloads);

// Null for a name that is not a parameter of the case's own workload.
const ParamSpec* find_spec(const Case& item, std::string_view name);
ParamRole role_of(const Case& item, std::string_view name);

// The first parameter with that role that the case ran with, or null.
const Params::Entry* find_param(const Case& item, ParamRole role);
// Its value, if that is a whole number.
std::optional<std::int64_t> integer_param(const Case& item, ParamRole role);

// The id without the indices of GPUs. Cases that do the same on different GPUs share it.
std::string id_without_gpus(const Case& item);

}  // namespace gpubench

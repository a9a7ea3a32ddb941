// Which device and case of one run answers to which of another.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/results.h"

namespace gpubench {

// Alike enough for their times to be compared.
bool same_model(const DeviceInfo& one, const DeviceInfo& other);

// For each device of `fresh`, its index in `base`: by id and model, then by model, then as they
// come. So a runner may be given another card of the same kind.
std::vector<std::optional<std::size_t>> pair_devices(const Results& base, const Results& fresh);

// For each case of `fresh`, its index in `base`. Spelling out a default does not part two cases.
std::vector<std::optional<std::size_t>> pair_cases(const Results& base, const Results& fresh,
                                                   Workloads workloads);

// Null for a workload that this build does not have, or for a name that is not its parameter.
const ParamSpec* find_param(Workloads workloads, const Case& item, std::string_view name);

}  // namespace gpubench

#pragma once

#include <optional>
#include <span>

#include "model/results.h"

namespace gpubench {

// `impossible_rate`, if in some round the case's work took less time than the device needs for it.
std::optional<Note> find_impossible_rate(const Case& item, const DeviceInfo& device,
                                         const Context& context, std::span<const Round> rounds);

}  // namespace gpubench

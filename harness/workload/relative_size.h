// Sizes that depend on the device: `4 x llc`, `50% of memory`. They are text until a plan is made.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/device_info.h"

namespace gpubench {

// In the one spelling that ids use. Absent if the text is not meant as one. Throws InputError.
std::optional<std::string> spell_relative_size(std::string_view text);

// In bytes, rounded down to whole elements of any type. The text may also be an absolute size.
// Throws InputError if the device does not say how large that memory is.
std::int64_t size_on(const DeviceInfo& device, std::string_view text);

}  // namespace gpubench

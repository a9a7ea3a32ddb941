// The data that is copied, and the check that it arrived.
#pragma once

#include <cstddef>

#include "device/device.h"

namespace gpubench::copy {

// Seeded bytes that do not repeat, and none of which equals the poison.
void write_pattern(Stream& stream, Buffer& buffer);
// The first `bytes` must hold the pattern, and the rest must still be poison. Throws CaseFailure.
void check_pattern(Stream& stream, Buffer& buffer, std::size_t bytes);

}  // namespace gpubench::copy

// One element of any dtype, on the host.
#pragma once

#include <cstddef>

#include "core/dtype.h"

namespace gpubench {

// Holds every 64-bit integer exactly.
using Number = long double;

// Whether it is in the type's range, and whole if the type is.
bool can_hold(Dtype type, Number value);
Number load_element(Dtype type, const std::byte* from);
// Rounds to a floating-point type. An integer type takes the value modulo its range.
void store_element(Dtype type, Number value, std::byte* to);

}  // namespace gpubench

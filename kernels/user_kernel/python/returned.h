// Copies a returned array from its memory into its operand. No code of the framework's takes part.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "core/json/fields.h"
#include "kernels/user_kernel/operand.h"

namespace gpubench::user_kernel::python {

struct Returned {
  std::uint64_t address = 0;
  bool is_on_host = false;
  std::string dtype;
  Shape shape;
  Shape strides;  // In bytes.
};

// Throws CaseFailure unless it is what the operand describes, with every element stored outside
// the inputs among `all`.
void require_as_described(const Returned& array, const Operand& operand,
                          std::span<Operand* const> all);

// It is converted, and read in row-major order, so any array with as many elements will do.
void copy_returned(const Returned& array, Operand& operand, Stream& stream);

}  // namespace gpubench::user_kernel::python

namespace gpubench {

template <>
inline constexpr auto kFields<user_kernel::python::Returned> = [](auto& visit, auto& array) {
  visit(field("address", array.address), field("is_on_host", array.is_on_host),
        field("dtype", array.dtype), field("shape", array.shape), field("strides", array.strides));
};

}  // namespace gpubench

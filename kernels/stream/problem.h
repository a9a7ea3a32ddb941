// What one launch of `stream` computes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/dtype.h"

namespace gpubench {
namespace stream_workload {

// out = x; out = 3x; out = x + y; out = x + 3y; the sum of xy.
enum class Op : std::uint8_t { copy, mul, add, triad, dot };

struct Problem {
  Op op;
  Dtype dtype;
  std::size_t bytes;  // Of one array: a whole number of elements.

  [[nodiscard]] std::size_t elements() const { return bytes / size_of(dtype); }
  [[nodiscard]] int inputs() const { return op == Op::copy || op == Op::mul ? 1 : 2; }
  [[nodiscard]] int arrays() const { return inputs() + (op == Op::dot ? 0 : 1); }
  [[nodiscard]] int scalar() const { return op == Op::mul || op == Op::triad ? 3 : 1; }
  // The type of the arithmetic, and of dot's sums.
  [[nodiscard]] Dtype real() const { return dtype == Dtype::fp64 ? Dtype::fp64 : Dtype::fp32; }
};

}  // namespace stream_workload

template <>
inline constexpr auto kEnumNames<stream_workload::Op> = names("copy", "mul", "add", "triad", "dot");

}  // namespace gpubench

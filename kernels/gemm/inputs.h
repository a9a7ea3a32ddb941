// The values of A, B and C. They change a GPU's power, and so its clock.
#pragma once

#include <vector>

#include "kernels/gemm/problem.h"

namespace gpubench::gemm {

// The last two are only for checking. In `sparse_signs`, A is all 1 and -1, C is zero, and B has so
// few signs that every sum is a whole number which any output type holds. `only_c` has no product.
enum class Pattern : std::uint8_t { normal, trig, integers, constant, zeros, sparse_signs, only_c };

struct Inputs {
  Pattern pattern;
  std::vector<std::byte> a;
  std::vector<std::byte> b;
  std::vector<std::byte> c;
};

Inputs make_inputs(const Problem& problem, Pattern pattern);
// No element of D is larger.
double largest_output(const Problem& problem, Pattern pattern);

}  // namespace gpubench::gemm

namespace gpubench {

template <>
inline constexpr auto kEnumNames<gemm::Pattern> =
    names("normal", "trig", "integers", "constant", "zeros");

}  // namespace gpubench

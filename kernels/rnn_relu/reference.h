// The plain recurrence, in doubles. Each check throws CaseFailure.
#pragma once

#include <cstdint>

#include "kernels/rnn_relu/data_file.h"
#include "kernels/rnn_relu/problem.h"

namespace gpubench::rnn_relu {

Outputs plain_forward(const Problem& problem);

// What a vendor's library or GPU may do that the plain recurrence does not.
struct Leeway {
  bool rounds_partial_sums = false;  // To the dtype, as cuDNN keeps its projections.
  // The inner layers' outputs are another kernel's, and so only close to those that were used.
  bool hides_inner_layers = false;
  bool flushes_subnormal_factors = false;
};

// Recomputes each step from the state that the kernel itself left before it. Rounding cannot pile
// up that way, so the tolerance is one unit in the last place plus the bound on one fp32 sum,
// however long the sequence. Past `budget` multiplications, every value must be finite and a
// rotating share of each row is recomputed. Returns how many were.
std::int64_t check_steps(const Problem& problem, const Outputs& outputs, Dtype dtype,
                         Leeway leeway = {}, double budget = 0x1p29);

// Compares a file's answer with plain_forward on its unrounded data, so that a wrong one is caught
// just as surely when the kernel runs in bf16.
void check_expected(const Problem& problem, const Expected& expected);

}  // namespace gpubench::rnn_relu

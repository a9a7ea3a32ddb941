// What this processor can multiply, and how fast.
#pragma once

#include "core/dtype.h"

namespace gpubench {

bool has_bf16_dot();
// Intel's AMX, which our kernels do not use.
bool has_matrix_unit();
// FLOP/s of the fastest instruction that our kernels have for fp32, fp16 or bf16, with nothing else
// to do.
double measure_multiply_adds(Dtype dtype, int threads);

}  // namespace gpubench

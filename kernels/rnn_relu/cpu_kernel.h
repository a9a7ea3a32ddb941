#pragma once

#include <cstddef>
#include <cstdint>

#include "device/threads.h"
#include "kernels/rnn_relu/problem.h"

namespace gpubench::rnn {

// Weights are packed as [units / kPanel][depth][kPanel], so that a product reads them in order.
inline constexpr std::int64_t kPanel = 32;

// One direction of one layer. Untyped pointers are to the dtype of the run.
struct CpuCellArgs {
  Dimensions size;
  Dtype dtype;
  std::int64_t direction;
  std::int64_t input_width;
  const void* input;
  const void* input_weights;  // Null under skip_input.
  const void* recurrent_weights;
  const float* bias;  // The sum of both, padded to whole panels.
  const void* h0;
  void* output;
  void* h_n;
  // Scratch. Rows of the last two are padded to whole panels.
  float* wide_input;  // [rows, input_width]
  float* projected;   // [rows, hidden]
  float* states;      // [2, batch, hidden]
};

// Every member of a team calls this; all have finished when it returns.
void run_cell(const CpuCellArgs& args, TeamMember member);

}  // namespace gpubench::rnn

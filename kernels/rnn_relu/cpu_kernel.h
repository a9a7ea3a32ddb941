// The CPU's tuned kernel. It multiplies words: a float, or for bf16_dot two neighbouring bf16.
#pragma once

#include <cstdint>

#include "device/threads.h"
#include "kernels/common/cpu_arithmetic.h"
#include "kernels/common/work_queues.h"
#include "kernels/rnn_relu/problem.h"

namespace gpubench::rnn_relu {

// Weights are packed as [units / kPanel][words][kPanel], and inputs and states as
// [rows / kBandRows][words / kLineWords][kBandRows][kLineWords]. A product reads both in order.
inline constexpr std::int64_t kPanel = 32;
inline constexpr std::int64_t kBandRows = 8;
inline constexpr std::int64_t kLineWords = 16;

// The lines that hold one packed row of that many elements.
constexpr std::int64_t lines_for(std::int64_t elements, bool paired) {
  return ceil_div(elements, paired ? 2 * kLineWords : kLineWords);
}

// One direction of one layer. Untyped pointers are to the dtype of the run.
struct CpuCell {
  Dimensions size;
  Dtype dtype;
  bool paired;  // For bf16_dot.
  std::int64_t direction;
  std::int64_t input_width;
  const void* input;
  const void* input_weights;  // Null under skip_input.
  const void* recurrent_weights;
  const float* bias;  // The sum of both, padded to whole panels.
  const void* h0;
  void* output;
  void* h_n;
};

// The sequences that one team takes through a cell, and its scratch memory, which starts as zeros.
struct CpuShare {
  std::int64_t first_sequence;
  std::int64_t sequences;
  std::int64_t turns_at_once;  // Whose inputs are projected in one product.
  std::int64_t padded_rows;    // Of that product, in whole bands.
  float* inputs;               // Packed.
  float* projected;            // [panels][padded_rows][kPanel]
  float* states;               // Two, packed, of whole panels.
  WorkQueue* queues;           // One for each member.
};

// Every member of the team calls this; all have finished when it returns.
void run_cell(const CpuCell& cell, const CpuShare& share, TeamMember member);

}  // namespace gpubench::rnn_relu

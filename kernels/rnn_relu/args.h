#pragma once

#include <cstdint>

#include "device/kernel_image.h"

namespace gpubench {

const KernelImage& rnn_relu_image();

namespace rnn {

// A block computes a square tile of outputs, one for each thread.
inline constexpr int kTile = 16;

// vectors[rows, depth] times weights[columns, depth] transposed. Strides count elements.
struct Product {
  const void* vectors;
  const void* weights;
  std::int64_t vector_stride;
  std::int64_t rows;
  int columns;
  int depth;
};

struct ProjectArgs {
  Product product;         // Without weights, the vectors pass through.
  const void* input_bias;  // Both null, or neither.
  const void* recurrent_bias;
  float* projected;
};

struct StepArgs {
  Product product;
  const float* projected;
  std::int64_t projected_stride;
  void* state;
  std::int64_t state_stride;
  void* final_state;  // Null before the last step.
};

}  // namespace rnn
}  // namespace gpubench

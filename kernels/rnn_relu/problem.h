// One recurrence, h[t] = max(0, x[t] W_ih^T + b_ih + h[t-1] W_hh^T + b_hh), in PyTorch's layouts.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/dtype.h"
#include "model/params.h"

namespace gpubench::rnn_relu {

struct Dimensions {
  std::int64_t steps = 0;
  std::int64_t batch = 0;
  std::int64_t inputs = 0;
  std::int64_t hidden = 0;
  std::int64_t layers = 0;
  std::int64_t directions = 0;
  bool bias = false;
  bool batch_first = false;
  bool skip_input = false;  // The first layer adds x[t] as it is.

  static Dimensions from(const Params& params);

  // Inputs and outputs are matrices with a row for each step of each sequence.
  [[nodiscard]] std::int64_t rows() const { return steps * batch; }
  [[nodiscard]] std::int64_t row(std::int64_t step, std::int64_t sequence) const {
    return batch_first ? (sequence * steps) + step : (step * batch) + sequence;
  }
  [[nodiscard]] std::int64_t output_width() const { return directions * hidden; }
  [[nodiscard]] std::int64_t input_width(std::int64_t layer) const {
    return layer == 0 ? inputs : output_width();
  }
  // A cell is one direction of one layer; h0 and h_n hold a [batch, hidden] state for each.
  [[nodiscard]] std::int64_t cells() const { return layers * directions; }
  [[nodiscard]] std::int64_t state_size() const { return batch * hidden; }
  // The step that a direction takes on its nth turn.
  [[nodiscard]] std::int64_t step_at(std::int64_t direction, std::int64_t turn) const {
    return direction == 0 ? turn : steps - 1 - turn;
  }
};

// Row-major. `input` is empty under skip_input, and the biases are without `bias`.
struct CellWeights {
  std::vector<float> input;
  std::vector<float> recurrent;
  std::vector<float> input_bias;
  std::vector<float> recurrent_bias;

  // Zeros without `bias`.
  [[nodiscard]] std::vector<float> summed_bias() const;
};

struct Problem {
  Dimensions size;
  std::vector<float> input;
  std::vector<float> h0;
  std::vector<CellWeights> cells;

  // That part of the layer's forward cell, and then of its backward one.
  [[nodiscard]] std::vector<float> of_each_direction(
      std::int64_t layer, const std::function<std::vector<float>(const CellWeights&)>& part) const;
  // Throws Failure::declined if a value overflows, since no check could then bound an error.
  void round_to(Dtype dtype);
};

// Normal inputs, and PyTorch's initial weights, adjusted so that the state stays finite and alive
// through any number of steps and layers.
Problem generate_problem(const Dimensions& size, bool with_h0);

struct Outputs {
  std::vector<std::vector<float>> layers;  // The last is PyTorch's `output`.
  std::vector<float> h_n;
};

}  // namespace gpubench::rnn_relu

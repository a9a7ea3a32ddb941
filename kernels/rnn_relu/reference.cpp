#include "kernels/rnn_relu/reference.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "core/heartbeat.h"

namespace gpubench::rnn {
namespace {

// One row of one cell: what it is computed from, and where in the outputs it belongs.
struct Step {
  const CellWeights& weights;
  std::span<const float> x;
  std::span<const float> previous;
  std::int64_t layer;
  std::int64_t time;
  std::int64_t sequence;
  std::int64_t output_offset;
  std::int64_t final_offset;  // In h_n, if this is the last turn; otherwise -1.
};

// Visits every step after those that it depends on, which are read from `outputs`.
template <typename Visit>
void for_each_step(const Problem& problem, const Outputs& outputs, const Visit& visit) {
  const Dimensions& size = problem.size;
  for (std::int64_t cell = 0; cell < size.cells(); ++cell) {
    const std::int64_t layer = cell / size.directions;
    const std::int64_t direction = cell % size.directions;
    const std::span input(layer == 0 ? problem.input : outputs.layers[layer - 1]);
    const std::int64_t width = size.input_width(layer);
    for (std::int64_t sequence = 0; sequence < size.batch; ++sequence) {
      const std::int64_t state = (cell * size.state_size()) + (sequence * size.hidden);
      std::span previous = std::span(problem.h0).subspan(state, size.hidden);
      for (std::int64_t turn = 0; turn < size.steps; ++turn) {
        const std::int64_t time = size.step_at(direction, turn);
        const std::int64_t row = size.row(time, sequence);
        const std::int64_t offset = (row * size.output_width()) + (direction * size.hidden);
        visit(Step{problem.cells[cell], input.subspan(row * width, width), previous, layer, time,
                   sequence, offset, turn == size.steps - 1 ? state : -1});
        previous = std::span(outputs.layers[layer]).subspan(offset, size.hidden);
        heartbeat();
      }
    }
  }
}

struct Activation {
  double value = 0;
  double magnitude = 0;  // The sum of its terms' absolute values, which bounds rounding errors.
};

Activation activate(const Step& step, std::size_t unit) {
  Activation sum;
  const auto add = [&](double term) {
    sum.value += term;
    sum.magnitude += std::abs(term);
  };
  const auto add_products = [&](const std::vector<float>& matrix, std::span<const float> vector) {
    for (std::size_t k = 0; k < vector.size(); ++k) {
      add(double{matrix[(unit * vector.size()) + k]} * vector[k]);
    }
  };
  if (step.weights.input.empty()) {
    add(step.x[unit]);
  } else {
    add_products(step.weights.input, step.x);
  }
  add_products(step.weights.recurrent, step.previous);
  if (!step.weights.input_bias.empty()) {
    add(step.weights.input_bias[unit]);
    add(step.weights.recurrent_bias[unit]);
  }
  sum.value = std::max(sum.value, 0.0);
  return sum;
}

[[noreturn]] void wrong(const Step& step, std::int64_t unit, float found, const std::string& why) {
  throw CaseFailure(Failure::wrong_result,
                    fmt::format("wrong result: layer {}, step {}, sequence {}, unit {} is {:g}, {}",
                                step.layer, step.time, step.sequence, unit, found, why));
}

void compare(const char* name, std::span<const float> computed, std::span<const float> stated,
             Dtype precision) {
  // The file's maker rounded at every step, in the file's type at worst.
  const double share = std::max(1e-5, 4 * epsilon_of(precision));
  const double scale = *std::ranges::max_element(computed);
  for (std::size_t i = 0; i < computed.size(); ++i) {
    if (std::abs(computed[i] - stated[i]) <= share * (scale + computed[i] + 1e-3)) continue;
    throw CaseFailure(Failure::wrong_result,
                      fmt::format("wrong result: the data file expects {:g} at element {} of '{}', "
                                  "but its inputs give {:g}",
                                  stated[i], i, name, computed[i]));
  }
}

}  // namespace

Outputs plain_forward(const Problem& problem) {
  const Dimensions& size = problem.size;
  Outputs outputs{
      .layers = std::vector(size.layers, std::vector<float>(size.rows() * size.output_width())),
      .h_n = std::vector<float>(problem.h0.size())};
  for_each_step(problem, outputs, [&](const Step& step) {
    for (std::int64_t unit = 0; unit < size.hidden; ++unit) {
      const auto value = static_cast<float>(activate(step, unit).value);
      outputs.layers[step.layer][step.output_offset + unit] = value;
      if (step.final_offset >= 0) outputs.h_n[step.final_offset + unit] = value;
    }
  });
  return outputs;
}

std::int64_t check_steps(const Problem& problem, const Outputs& outputs, Dtype dtype,
                         double budget) {
  const Dimensions& size = problem.size;
  double products = 0;
  for (const CellWeights& cell : problem.cells) {
    products += static_cast<double>(cell.input.size() + cell.recurrent.size());
  }
  // No wider than a row or than the number of rows, so that every row and every unit is visited.
  const std::int64_t stride = std::min(
      {static_cast<std::int64_t>(std::ceil(products * static_cast<double>(size.rows()) / budget)),
       size.hidden, size.rows()});
  const double smallest = dtype == Dtype::fp16 ? 0x1p-24 : 0x1p-126;

  std::int64_t checked = 0;
  std::int64_t phase = 0;
  for_each_step(problem, outputs, [&](const Step& step) {
    const std::span row =
        std::span(outputs.layers[step.layer]).subspan(step.output_offset, size.hidden);
    for (std::int64_t unit = 0; unit < size.hidden; ++unit) {
      if (!std::isfinite(row[unit])) wrong(step, unit, row[unit], "unwritten or overflowed");
      if (step.final_offset < 0) continue;
      if (const float last = outputs.h_n[step.final_offset + unit]; last != row[unit]) {
        wrong(step, unit, row[unit], fmt::format("but h_n has {:g}", last));
      }
    }
    const auto terms = static_cast<double>(step.x.size() + step.previous.size() + 2);
    for (std::int64_t unit = phase++ % stride; unit < size.hidden; unit += stride, ++checked) {
      const Activation exact = activate(step, unit);
      const double tolerance =
          (epsilon_of(dtype) * exact.value) + (terms * 0x1p-24 * exact.magnitude) + smallest;
      if (std::abs(row[unit] - exact.value) > tolerance) {
        wrong(step, unit, row[unit], fmt::format("not {:g} +- {:.2g}", exact.value, tolerance));
      }
    }
  });
  return checked;
}

void check_expected(const Problem& problem, const Expected& expected) {
  const Outputs computed = plain_forward(problem);
  compare("output", computed.layers.back(), expected.output, expected.precision);
  compare("h_n", computed.h_n, expected.h_n, expected.precision);
}

}  // namespace gpubench::rnn

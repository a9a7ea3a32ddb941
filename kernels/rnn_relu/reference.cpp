#include "kernels/rnn_relu/reference.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "core/arithmetic.h"
#include "core/parallel.h"

namespace gpubench::rnn_relu {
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

std::int64_t count_steps(const Dimensions& size) { return size.cells() * size.rows(); }

// Steps are numbered by cell, sequence and turn, so each comes after those that it depends on,
// which are read from `outputs`.
Step find_step(const Problem& problem, const Outputs& outputs, std::int64_t number) {
  const Dimensions& size = problem.size;
  const std::int64_t cell = number / size.rows();
  const std::int64_t sequence = number / size.steps % size.batch;
  const std::int64_t turn = number % size.steps;
  const std::int64_t layer = cell / size.directions;
  const std::int64_t direction = cell % size.directions;
  const auto offset_at = [&](std::int64_t time) {
    return (size.row(time, sequence) * size.output_width()) + (direction * size.hidden);
  };
  const std::span input(layer == 0 ? problem.input : outputs.layers[layer - 1]);
  const std::int64_t width = size.input_width(layer);
  const std::int64_t time = size.step_at(direction, turn);
  const std::int64_t state = (cell * size.state_size()) + (sequence * size.hidden);
  const float* const previous =
      turn == 0 ? &problem.h0[state]
                : &outputs.layers[layer][offset_at(size.step_at(direction, turn - 1))];
  return {.weights = problem.cells[cell],
          .x = input.subspan(size.row(time, sequence) * width, width),
          .previous = std::span(previous, size.hidden),
          .layer = layer,
          .time = time,
          .sequence = sequence,
          .output_offset = offset_at(time),
          .final_offset = turn == size.steps - 1 ? state : -1};
}

struct Sum {
  double value = 0;
  double magnitude = 0;  // The sum of its terms' absolute values, which bounds rounding errors.
};

#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
Sum dot(const std::vector<float>& matrix, std::size_t unit, std::span<const float> vector) {
  const float* row = &matrix[unit * vector.size()];
  const float* column = vector.data();
  const std::size_t depth = vector.size();
  double value = 0;
  double magnitude = 0;
#pragma omp simd reduction(+ : value, magnitude)
  for (std::size_t k = 0; k < depth; ++k) {
    const double term = double{row[k]} * column[k];
    value += term;
    magnitude += std::abs(term);
  }
  return {value, magnitude};
}

struct Activation {
  Sum input;
  Sum recurrent;
  Sum bias;

  Activation(const Step& step, std::size_t unit)
      : recurrent(dot(step.weights.recurrent, unit, step.previous)) {
    const CellWeights& weights = step.weights;
    input = weights.input.empty() ? Sum{step.x[unit], std::abs(step.x[unit])}
                                  : dot(weights.input, unit, step.x);
    if (weights.input_bias.empty()) return;
    const double first = weights.input_bias[unit];
    const double second = weights.recurrent_bias[unit];
    bias = {first + second, std::abs(first) + std::abs(second)};
  }

  [[nodiscard]] double value() const {
    return std::max(input.value + recurrent.value + bias.value, 0.0);
  }
};

// How far two sound kernels' states drift apart, as a share of their size.
double drift_of(Dtype dtype) { return std::max(1e-5, 4 * epsilon_of(dtype)); }

// The size of the unit's terms that have a factor below `least_normal`.
double subnormal_terms(const Step& step, std::size_t unit, float least_normal) {
  double size = 0;
  const auto add = [&](const std::vector<float>& matrix, std::span<const float> vector) {
    for (std::size_t k = 0; !matrix.empty() && k < vector.size(); ++k) {
      const float weight = std::abs(matrix[(unit * vector.size()) + k]);
      const float value = std::abs(vector[k]);
      if (std::min(weight, value) < least_normal) size += double{weight} * value;
    }
  };
  add(step.weights.input, step.x);
  add(step.weights.recurrent, step.previous);
  return size;
}

double tolerance_for(const Step& step, const Activation& exact, Dtype dtype, Leeway leeway) {
  const double epsilon = epsilon_of(dtype);
  const auto terms = static_cast<double>(step.x.size() + step.previous.size() + 2);
  const double products = exact.input.magnitude + exact.recurrent.magnitude;
  double tolerance = (terms * 0x1p-24 * (products + exact.bias.magnitude)) +
                     (dtype == Dtype::fp16 ? 0x1p-24 : 0x1p-126);
  // tf32 keeps its state in fp32, and rounds or cuts it as an operand.
  tolerance += epsilon * (dtype == Dtype::tf32 ? products : exact.value());
  if (leeway.rounds_partial_sums && size_of(dtype) < sizeof(float)) {
    tolerance +=
        2 * epsilon *
        (std::abs(exact.input.value) + std::abs(exact.recurrent.value) + exact.bias.magnitude);
  }
  if (leeway.hides_inner_layers && step.layer > 0) {
    // An input near zero drifts as far as a typical one.
    tolerance += drift_of(dtype) * (exact.input.magnitude + 2);
  }
  return tolerance;
}

[[noreturn]] void wrong(const Step& step, std::int64_t unit, float found, const std::string& why) {
  throw CaseFailure(Failure::wrong_result,
                    fmt::format("wrong result: layer {}, step {}, sequence {}, unit {} is {:g}, {}",
                                step.layer, step.time, step.sequence, unit, found, why));
}

// A step's phase is its number modulo the stride, and it has every stride'th unit from there on
// recomputed.
struct StepCheck {
  const Problem& problem;
  const Outputs& outputs;
  Dtype dtype;
  Leeway leeway;
  std::int64_t stride;

  // Steps of one phase need the same rows of the weights, so `together` of them share each read.
  void check_all(std::int64_t together) const {
    const Dimensions& size = problem.size;
    const std::int64_t span = stride * together;
    const std::int64_t groups = ceil_div(count_steps(size), span) * stride;
    const std::int64_t depth = size.hidden + std::max(size.inputs, size.output_width());
    const std::size_t grain = grain_for(together * ceil_div(size.hidden, stride) * depth);
    for_each_chunk(groups, grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t group = begin; group < end; ++group) {
        const std::int64_t first = (group / stride * span) + (group % stride);
        check_group(first, std::min(first + span, count_steps(size)));
      }
    });
  }

  void check_group(std::int64_t first, std::int64_t end) const {
    std::vector<Step> steps;
    for (std::int64_t number = first; number < end; number += stride)
      check_whole_row(steps.emplace_back(find_step(problem, outputs, number)));
    for (std::int64_t unit = first % stride; unit < problem.size.hidden; unit += stride) {
      for (const Step& step : steps) recompute(step, unit);
    }
  }

  [[nodiscard]] std::span<const float> row_of(const Step& step) const {
    return std::span(outputs.layers[step.layer]).subspan(step.output_offset, problem.size.hidden);
  }

  void check_whole_row(const Step& step) const {
    const std::span row = row_of(step);
    const bool borrowed = leeway.hides_inner_layers && step.layer + 1 < problem.size.layers;
    const double drift = borrowed ? drift_of(dtype) * (1 + std::ranges::max(row)) : 0;
    for (std::int64_t unit = 0; unit < std::ssize(row); ++unit) {
      if (!std::isfinite(row[unit])) wrong(step, unit, row[unit], "unwritten or overflowed");
      if (step.final_offset < 0) continue;
      if (const float last = outputs.h_n[step.final_offset + unit];
          std::isnan(last) || std::abs(last - row[unit]) > drift) {
        wrong(step, unit, row[unit], fmt::format("but h_n has {:g}", last));
      }
    }
  }

  void recompute(const Step& step, std::int64_t unit) const {
    const float found = row_of(step)[unit];
    const Activation exact(step, unit);
    const double error = std::abs(found - exact.value());
    double tolerance = tolerance_for(step, exact, dtype, leeway);
    if (error > tolerance && leeway.flushes_subnormal_factors)
      tolerance += subnormal_terms(step, unit, dtype == Dtype::fp16 ? 0x1p-14F : 0x1p-126F);
    if (error > tolerance) {
      wrong(step, unit, found, fmt::format("not {:g} +- {:.2g}", exact.value(), tolerance));
    }
  }
};

void compare(const char* name, std::span<const float> computed, std::span<const float> stated,
             Dtype precision, double floor) {
  // The file's maker rounded at every step, in the file's type at worst.
  const double share = drift_of(precision);
  const double scale = *std::ranges::max_element(computed);
  for (std::size_t i = 0; i < computed.size(); ++i) {
    if (std::abs(computed[i] - stated[i]) <= share * (scale + computed[i] + floor)) continue;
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
  for (std::int64_t number = 0; number < count_steps(size); ++number) {
    const Step step = find_step(problem, outputs, number);
    const std::size_t grain = grain_for(step.x.size() + step.previous.size());
    for_each_chunk(size.hidden, grain, [&](std::size_t begin, std::size_t end) {
      for (std::size_t unit = begin; unit < end; ++unit) {
        const auto value = static_cast<float>(Activation(step, unit).value());
        outputs.layers[step.layer][step.output_offset + unit] = value;
        if (step.final_offset >= 0) outputs.h_n[step.final_offset + unit] = value;
      }
    });
  }
  return outputs;
}

std::int64_t check_steps(const Problem& problem, const Outputs& outputs, Dtype dtype, Leeway leeway,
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

  constexpr std::int64_t kTogether = 8;
  const StepCheck check{problem, outputs, dtype, leeway, stride};
  try {
    check.check_all(kTogether);
  } catch (const CaseFailure&) {
    check.check_all(1);  // It finds the earliest wrong step, of which the others may be echoes.
    throw;
  }
  std::int64_t checked = 0;
  for (std::int64_t number = 0; number < count_steps(size); ++number)
    checked += ceil_div(size.hidden - (number % stride), stride);
  return checked;
}

void check_expected(const Problem& problem, const Expected& expected) {
  const Outputs computed = plain_forward(problem);
  // Outputs that cancel to nothing still err by a part of the inputs, or by fp16's subnormals.
  const float largest_input =
      std::abs(std::ranges::max(problem.input, {}, [](float x) { return std::abs(x); }));
  const double floor =
      1e-3 * (expected.precision == Dtype::fp16 ? 1 : std::min(1.0F, largest_input));
  compare("output", computed.layers.back(), expected.output, expected.precision, floor);
  compare("h_n", computed.h_n, expected.h_n, expected.precision, floor);
}

}  // namespace gpubench::rnn_relu

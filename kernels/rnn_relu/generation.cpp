#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>

#include "core/large_vector.h"
#include "core/parallel.h"
#include "kernels/common/random_at.h"
#include "kernels/rnn_relu/problem.h"
#include "kernels/rnn_relu/reference.h"

namespace gpubench::rnn_relu {
namespace {

// Takes arrays, one after another, from one seeded sequence.
class Source {
 public:
  std::vector<float> uniforms(std::size_t count, double bound) {
    std::vector values = large_vector<float>(count);
    draw(values, 1, [=](const Random& random, std::uint64_t position) {
      return uniform_at(random, position, -bound, bound);
    });
    return values;
  }

  std::vector<float> normals(std::size_t count) {
    std::vector values = large_vector<float>(count);
    const std::size_t copied = position_ == 0 ? copy_first_normals(values) : 0;
    draw(std::span(values).subspan(copied), kWordsPerNormal, normal_at);
    return values;
  }

 private:
  void draw(std::span<float> values, std::uint64_t words_each, const auto& value_at) {
    for_each_chunk(values.size(), grain_for(16), [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i)
        values[i] = static_cast<float>(value_at(random_, position_ + (i * words_each)));
    });
    position_ += values.size() * words_each;
  }

  // Normals are slow to make, and every case's input starts with the same ones, so the process
  // keeps up to 64 MiB of them. Returns how many it copied.
  std::size_t copy_first_normals(std::span<float> values) {
    constexpr std::size_t kMostKept = 1U << 24U;
    static std::mutex mutex;
    static std::vector<float> kept;
    const std::scoped_lock lock(mutex);
    const std::size_t count = std::min(values.size(), kMostKept);
    const std::size_t known = std::min(count, kept.size());
    std::copy_n(kept.begin(), known, values.begin());
    position_ = known * kWordsPerNormal;
    const std::span rest = values.subspan(known, count - known);
    draw(rest, kWordsPerNormal, normal_at);
    kept.insert(kept.end(), rest.begin(), rest.end());
    return count;
  }

  Random random_{kDataSeed};
  std::uint64_t position_ = 0;
};

void scale(std::vector<float>& values, double factor) {
  for (float& value : values) value = static_cast<float>(value * factor);
}

double norm_of(const std::vector<float>& values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

// A wide random matrix shrinks the state, but a narrow one may by chance make it grow without end.
// No state grows under a matrix whose norm is below one.
void keep_finite(CellWeights& cell, std::int64_t hidden) {
  constexpr std::int64_t kNarrow = 16;
  constexpr double kLargestNorm = 0.9;
  const double norm = hidden < kNarrow ? norm_of(cell.recurrent) : 0;
  if (norm > kLargestNorm) scale(cell.recurrent, kLargestNorm / norm);
}

// Each of PyTorch's layers halves its input, and a narrow one may silence it. So a short sequence
// is passed through the layers, and the input weights of each are scaled to keep its size.
void keep_alive(Problem& problem, Source& source) {
  constexpr double kWanted = 0.5;  // The root mean square of a layer's output.
  const Dimensions& size = problem.size;
  // A narrow state takes longer to show its size.
  const std::int64_t steps =
      std::max<std::int64_t>(8, 512 / std::max(size.hidden, size.inputs / 64));
  Problem probe{.size = {.steps = steps,
                         .batch = 1,
                         .inputs = size.inputs,
                         .hidden = size.hidden,
                         .layers = 1,
                         .directions = size.directions},
                .input = source.normals(steps * size.inputs),
                .h0 = std::vector<float>(size.output_width()),
                .cells = std::vector<CellWeights>(size.directions)};
  for (std::int64_t layer = 0; layer < size.layers; ++layer) {
    const std::span cells =
        std::span(problem.cells).subspan(layer * size.directions, size.directions);
    const auto forward = [&] {
      std::ranges::swap_ranges(probe.cells, cells);  // The probe borrows them.
      Outputs outputs = plain_forward(probe);
      std::ranges::swap_ranges(probe.cells, cells);
      return std::move(outputs.layers.front());
    };
    std::vector<float> output = forward();
    if (4 * std::ranges::count(output, 0.0F) > 3 * std::ssize(output)) {
      for (CellWeights& cell : cells) {
        for (auto* values : {&cell.input, &cell.input_bias, &cell.recurrent_bias}) {
          for (float& value : *values) value = std::abs(value);
        }
      }
      output = forward();
    }
    if (const double norm = norm_of(output); layer > 0 && norm > 0) {
      // With its biases scaled too, a layer's output scales exactly.
      const double factor = kWanted * std::sqrt(static_cast<double>(output.size())) / norm;
      for (CellWeights& cell : cells) {
        for (auto* values : {&cell.input, &cell.input_bias, &cell.recurrent_bias})
          scale(*values, factor);
      }
      scale(output, factor);
    }
    probe.input = std::move(output);
    probe.size.inputs = size.output_width();
  }
}

}  // namespace

Problem generate_problem(const Dimensions& size, bool with_h0) {
  Source source;
  const auto weights = [&](std::int64_t count) {
    return source.uniforms(count, 1 / std::sqrt(static_cast<double>(size.hidden)));
  };
  const std::int64_t states = size.cells() * size.state_size();
  Problem problem{.size = size,
                  .input = source.normals(size.rows() * size.inputs),
                  .h0 = with_h0 ? source.normals(states) : std::vector<float>(states)};
  for (std::int64_t index = 0; index < size.cells(); ++index) {
    const std::int64_t layer = index / size.directions;
    CellWeights& cell = problem.cells.emplace_back();
    cell.input = weights(size.skip_input && layer == 0 ? 0 : size.hidden * size.input_width(layer));
    cell.recurrent = weights(size.hidden * size.hidden);
    cell.input_bias = weights(size.bias ? size.hidden : 0);
    cell.recurrent_bias = weights(size.bias ? size.hidden : 0);
    // cuDNN does not say whether it adds the bias of a product that it skips.
    if (cell.input.empty()) std::ranges::fill(cell.input_bias, 0.0F);
    keep_finite(cell, size.hidden);
  }
  keep_alive(problem, source);
  return problem;
}

}  // namespace gpubench::rnn_relu

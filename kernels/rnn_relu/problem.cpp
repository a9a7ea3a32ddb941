#include "kernels/rnn_relu/problem.h"

#include <cmath>

#include "core/heartbeat.h"
#include "core/random.h"

namespace gpubench::rnn {

Dimensions Dimensions::from(const Params& params) {
  return {.steps = params.integer("seq_len"),
          .batch = params.integer("batch"),
          .inputs = params.integer("input_size"),
          .hidden = params.integer("hidden_size"),
          .layers = params.integer("num_layers"),
          .directions = params.flag("bidirectional") ? 2 : 1,
          .bias = params.flag("bias"),
          .batch_first = params.flag("batch_first"),
          .skip_input = params.flag("skip_input")};
}

Problem Problem::generate(const Dimensions& size) {
  Random random(kDataSeed);
  const auto draw = [](std::int64_t count, const auto& next) {
    constexpr std::size_t kPerHeartbeat = 1U << 20U;
    std::vector<float> values(count);
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<float>(next());
      if (i % kPerHeartbeat == 0) heartbeat();
    }
    return values;
  };
  const auto weights = [&](std::int64_t count) {
    const double bound = 1 / std::sqrt(static_cast<double>(size.hidden));
    return draw(count, [&] { return random.uniform(-bound, bound); });
  };

  Problem problem{.size = size,
                  .input = draw(size.rows() * size.inputs, [&] { return random.normal(); }),
                  .h0 = std::vector<float>(size.cells() * size.state_size())};
  for (std::int64_t cell = 0; cell < size.cells(); ++cell) {
    const std::int64_t layer = cell / size.directions;
    const bool skipped = size.skip_input && layer == 0;
    problem.cells.push_back({.input = weights(skipped ? 0 : size.hidden * size.input_width(layer)),
                             .recurrent = weights(size.hidden * size.hidden),
                             .input_bias = weights(size.bias ? size.hidden : 0),
                             .recurrent_bias = weights(size.bias ? size.hidden : 0)});
  }
  return problem;
}

void Problem::round_to(Dtype dtype) {
  const auto round = [&](std::vector<float>& values) {
    values = decode(encode(values, dtype), dtype);
    heartbeat();
  };
  round(input);
  round(h0);
  for (CellWeights& cell : cells) {
    for (auto* values : {&cell.input, &cell.recurrent, &cell.input_bias, &cell.recurrent_bias}) {
      round(*values);
    }
  }
}

}  // namespace gpubench::rnn

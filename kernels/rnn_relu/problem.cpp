#include "kernels/rnn_relu/problem.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/errors.h"
#include "core/parallel.h"

namespace gpubench::rnn_relu {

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

std::vector<float> CellWeights::summed_bias() const {
  std::vector<float> sums(std::llround(std::sqrt(static_cast<double>(recurrent.size()))));
  std::ranges::transform(input_bias, recurrent_bias, sums.begin(), std::plus());
  return sums;
}

std::vector<float> Problem::of_each_direction(
    std::int64_t layer, const std::function<std::vector<float>(const CellWeights&)>& part) const {
  std::vector<float> whole = part(cells[layer * size.directions]);
  if (size.directions == 2)
    std::ranges::copy(part(cells[(2 * layer) + 1]), std::back_inserter(whole));
  return whole;
}

void Problem::round_to(Dtype dtype) {
  if (dtype == Dtype::fp32) return;
  const auto round = [&](std::vector<float>& values) {
    constexpr std::size_t kInCache = 1U << 14U;
    for_each_chunk(values.size(), kInCache, [&](std::size_t begin, std::size_t end) {
      const std::span part = std::span(values).subspan(begin, end - begin);
      std::ranges::copy(decode(encode(part, dtype), dtype), part.begin());
      if (!std::ranges::all_of(part, [](float value) { return std::isfinite(value); })) {
        throw CaseFailure(Failure::declined, "the data file has values that are too large for " +
                                                 std::string(name_of(dtype)));
      }
    });
  };
  round(input);
  round(h0);
  for (CellWeights& cell : cells) {
    for (auto* values : {&cell.input, &cell.recurrent, &cell.input_bias, &cell.recurrent_bias}) {
      round(*values);
    }
  }
}

}  // namespace gpubench::rnn_relu

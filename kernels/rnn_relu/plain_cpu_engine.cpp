// One dot product for each output, straight from PyTorch's layouts.
#include <cstring>

#include "device/threads.h"
#include "kernels/rnn_relu/engine.h"

namespace gpubench::rnn_relu {
namespace {

float dot(const float* left, const float* right, std::int64_t depth) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::int64_t k = 0; k < depth; ++k) sum += left[k] * right[k];
  return sum;
}

class PlainCpuEngine final : public Engine {
 public:
  explicit PlainCpuEngine(const Setting& setting)
      : size_(setting.problem.size),
        cells_(setting.problem.cells),
        tensors_(setting.tensors),
        threads_(setting.method.threads),
        inputs_(size_.batch * std::max(size_.inputs, size_.output_width())),
        states_(size_.state_size()) {
    for (const CellWeights& cell : cells_) biases_.push_back(cell.summed_bias());
  }

  void forward() override {
    run_team(threads_, [&](TeamMember member) {
      for (std::int64_t cell = 0; cell < size_.cells(); ++cell) {
        for (std::int64_t turn = 0; turn < size_.steps; ++turn) {
          widen_operands(cell, turn, member);
          member.barrier();
          step(cell, turn, member);
          member.barrier();
        }
      }
    });
  }

 private:
  [[nodiscard]] std::byte* output_of(std::int64_t cell, std::int64_t turn,
                                     std::int64_t sequence) const {
    const std::int64_t direction = cell % size_.directions;
    const std::int64_t row = size_.row(size_.step_at(direction, turn), sequence);
    return tensors_.advance(tensors_.layers[cell / size_.directions],
                            (row * size_.output_width()) + (direction * size_.hidden));
  }

  void widen(const std::byte* from, float* to, std::int64_t count) const {
    if (tensors_.dtype == Dtype::fp32) {
      std::memcpy(to, from, count * sizeof(float));
      return;
    }
    const auto* bits = reinterpret_cast<const std::uint16_t*>(from);
    std::transform(bits, bits + count, to, tensors_.dtype == Dtype::fp16 ? from_fp16 : from_bf16);
  }

  void store(float value, std::byte* to) const {
    if (tensors_.dtype == Dtype::fp32) {
      std::memcpy(to, &value, sizeof(value));
      return;
    }
    const std::uint16_t bits = tensors_.dtype == Dtype::fp16 ? to_fp16(value) : to_bf16(value);
    std::memcpy(to, &bits, sizeof(bits));
  }

  void widen_operands(std::int64_t cell, std::int64_t turn, TeamMember member) {
    const std::int64_t layer = cell / size_.directions;
    const std::int64_t width = size_.input_width(layer);
    const auto [first, last] = member.share(size_.batch);
    for (auto sequence = static_cast<std::int64_t>(first); std::cmp_less(sequence, last);
         ++sequence) {
      const std::int64_t row = size_.row(size_.step_at(cell % size_.directions, turn), sequence);
      widen(tensors_.advance(tensors_.input_of(layer), row * width), &inputs_[sequence * width],
            width);
      widen(turn == 0
                ? tensors_.advance(tensors_.h0, ((cell * size_.batch) + sequence) * size_.hidden)
                : output_of(cell, turn - 1, sequence),
            &states_[sequence * size_.hidden], size_.hidden);
    }
  }

  void step(std::int64_t cell, std::int64_t turn, TeamMember member) const {
    const CellWeights& weights = cells_[cell];
    const std::int64_t width = size_.input_width(cell / size_.directions);
    const std::int64_t hidden = size_.hidden;
    const auto [first, last] = member.share(hidden);
    for (auto unit = static_cast<std::int64_t>(first); std::cmp_less(unit, last); ++unit) {
      for (std::int64_t sequence = 0; sequence < size_.batch; ++sequence) {
        const float* x = &inputs_[sequence * width];
        const float sum =
            (weights.input.empty() ? x[unit] : dot(&weights.input[unit * width], x, width)) +
            dot(&weights.recurrent[unit * hidden], &states_[sequence * hidden], hidden) +
            biases_[cell][unit];
        const float value = sum < 0 ? 0.0F : sum;
        store(value, tensors_.advance(output_of(cell, turn, sequence), unit));
        if (turn + 1 < size_.steps) continue;
        store(value,
              tensors_.advance(tensors_.h_n, (((cell * size_.batch) + sequence) * hidden) + unit));
      }
    }
  }

  Dimensions size_;
  std::vector<CellWeights> cells_;
  std::vector<std::vector<float>> biases_;
  Tensors tensors_;
  int threads_;
  std::vector<float> inputs_;  // Of one step.
  std::vector<float> states_;
};

}  // namespace

std::unique_ptr<Engine> make_plain_cpu_engine(const Setting& setting) {
  return std::make_unique<PlainCpuEngine>(setting);
}

}  // namespace gpubench::rnn_relu

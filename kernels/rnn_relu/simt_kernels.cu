// The kernels that every GPU runs: the projection, the plain step, and a layer within one block.
#include "kernels/rnn_relu/simt_block.h"

namespace gpubench::rnn_relu {

using ProjectCores = tiled::FmaCores<float, kSmallGemmTile>;

struct StepTiles {
  float states[kStepTile][kStepTile + 1];
  float weights[kStepTile][kStepTile + 1];
};

template <typename T>
GPUBENCH_DEVICE void step(const StepArgs& args) {
  auto& tiles = simt::block_shared<StepTiles>();
  const LayerArgs& layer = args.layer;
  const int y = static_cast<int>(simt::thread_in_block() / kStepTile);
  const int x = static_cast<int>(simt::thread_in_block() % kStepTile);
  const unsigned across = (layer.hidden + kStepTile - 1) / kStepTile;
  const unsigned tile = simt::block_index() / layer.directions;
  const int direction = static_cast<int>(simt::block_index() % layer.directions);
  const int sequence = (static_cast<int>(tile / across) * kStepTile) + y;
  const int first_unit = static_cast<int>(tile % across) * kStepTile;
  const void* previous = args.turn == 0 ? layer.h0 : layer.output;
  const std::int64_t state = args.turn == 0 ? layer.in_state(direction, sequence)
                                            : layer.in_output(direction, args.turn - 1, sequence);
  const std::int64_t weights =
      ((std::int64_t{direction} * layer.hidden) + first_unit + y) * layer.hidden;

  float sum = 0;
  for (int k = x; k - x < layer.hidden; k += kStepTile) {
    const bool inside = k < layer.hidden;
    tiles.states[y][x] = inside && sequence < layer.batch ? element<T>(previous, state + k) : 0.0F;
    tiles.weights[y][x] =
        inside && first_unit + y < layer.hidden ? element<T>(layer.weights, weights + k) : 0.0F;
    simt::block_barrier();
#pragma unroll
    for (int i = 0; i < kStepTile; ++i) sum += tiles.states[y][i] * tiles.weights[x][i];
    simt::block_barrier();
  }
  const int unit = first_unit + x;
  if (sequence >= layer.batch || unit >= layer.hidden) return;
  with_input_bits<T>(layer, [&](const auto* input) {
    sum += widen_input<T>(layer, input[layer.in_input(direction, args.turn, sequence) + unit]);
  });
  const T value = activate<T>(sum + layer.bias[(direction * layer.hidden) + unit]);
  static_cast<T*>(layer.output)[layer.in_output(direction, args.turn, sequence) + unit] = value;
  if (args.turn + 1 == layer.steps) {
    static_cast<T*>(layer.h_n)[layer.in_state(direction, sequence) + unit] = value;
  }
}

// One sequence, with a thread for each unit. Four threads share four units and take a quarter of
// the depth each, so that a load of the state feeds 16 multiply-adds.
template <typename T, int kWidth, int kWarp>
class FmaBlockProduct {
 public:
  using Element = T;
  static constexpr int kSequences = 1;
  static constexpr int kOutputs = 1;
  static constexpr bool kCanFuse = kWidth <= kNarrowUnits;
  static constexpr int kAhead = kCanFuse ? 8 : 2;

  GPUBENCH_DEVICE FmaBlockProduct(const BlockArgs& args, const BlockRole& role)
      : memory_(simt::block_shared<Memory>()), unit_(role.thread) {
    constexpr Tiling kTiling{.rows = kWidth, .depth = kFmaDepth, .chunks = kWidth / kFmaDepth};
    const auto* own = static_cast<const PackedFour<T>*>(args.layer.weights) +
                      (role.matrix * kWidth * kWidth / 4) +
                      (kTiling.offset(unit_ - quarter(), 4 * quarter()) / 4);
#pragma unroll
    for (int word = kWords - 1; word >= 0; --word) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const FourFloats weights = widen_four<T>(own[kTiling.offset(i, 16 * word) / 4]);
        if (word < kHeldWords) {
          weights_[word][i] = weights;
        } else {
          shared_weights(word, i) = weights;
        }
      }
    }
  }

  [[nodiscard]] GPUBENCH_DEVICE Place first() const { return {0, unit_}; }
  static GPUBENCH_DEVICE Place apart(int /*i*/) { return {0, 0}; }
  [[nodiscard]] GPUBENCH_DEVICE void* handed() const { return memory_.handed; }

  GPUBENCH_DEVICE void put(int vector, int /*i*/, T value) const {
    memory_.vectors[vector][unit_ / 4].at[quarter()] = simt::widen(value);
  }

  GPUBENCH_DEVICE void multiply(int vector, float* sums) const {
    float parts[4] = {};
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      const FourFloats values = memory_.vectors[vector][(4 * word) + quarter()];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const FourFloats weights = word < kHeldWords ? weights_[word][i] : shared_weights(word, i);
        add_products(parts[i], values, weights);
      }
    }
    fold<2, kWarp>(parts, 2);
    fold<1, kWarp>(parts, 1);
    sums[0] += parts[0];
  }

 private:
  static constexpr int kWords = kWidth / 16;
  // That is 176 of a thread's 255 registers.
  static constexpr int kHeldWords = kWords < 11 ? kWords : 11;

  struct Memory {
    FourFloats vectors[kCanFuse ? 4 : 2][kWidth / 4];
    FourFloats weights[kWords > kHeldWords ? (kWords - kHeldWords) * 4 * kWidth : 1];
    float handed[kCanFuse ? 2 * kWidth : 1];
  };

  [[nodiscard]] GPUBENCH_DEVICE int quarter() const { return unit_ & 3; }
  [[nodiscard]] GPUBENCH_DEVICE FourFloats& shared_weights(int word, int i) const {
    return memory_.weights[((((word - kHeldWords) * 4) + i) * kWidth) + unit_];
  }

  Memory& memory_;
  int unit_;
  FourFloats weights_[kHeldWords][4];
};

template <typename T, int kWidth, int kWarp>
GPUBENCH_DEVICE void in_block(const BlockArgs& args) {
  recur_in_block<FmaBlockProduct<T, kWidth, kWarp>>(args);
}

GPUBENCH_BOUNDED_KERNEL(rnn_project_fp32, kFmaGemmThreads, ProjectArgs,
                        project<ProjectCores, tiled::AsStored<std::uint32_t>>)
GPUBENCH_BOUNDED_KERNEL(rnn_project_fp16, kFmaGemmThreads, ProjectArgs,
                        project<ProjectCores, tiled::AsFloat<simt::Fp16>>)
GPUBENCH_BOUNDED_KERNEL(rnn_project_bf16, kFmaGemmThreads, ProjectArgs,
                        project<ProjectCores, tiled::AsFloat<simt::Bf16>>)
GPUBENCH_KERNEL(rnn_step_fp32, StepArgs, step<float>)
GPUBENCH_KERNEL(rnn_step_fp16, StepArgs, step<simt::Fp16>)
GPUBENCH_KERNEL(rnn_step_bf16, StepArgs, step<simt::Bf16>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_fp32_x1, 64, BlockArgs, in_block<float, 32, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_fp32_x2, 128, BlockArgs, in_block<float, 64, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_fp32_x4, 256, BlockArgs, in_block<float, 128, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_fp32_x5, 160, BlockArgs, in_block<float, 160, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_fp32_x7, 224, BlockArgs, in_block<float, 224, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_fp16_x1, 64, BlockArgs, in_block<simt::Fp16, 32, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_fp16_x2, 128, BlockArgs, in_block<simt::Fp16, 64, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_fp16_x4, 256, BlockArgs, in_block<simt::Fp16, 128, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_fp16_x5, 160, BlockArgs, in_block<simt::Fp16, 160, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_fp16_x7, 224, BlockArgs, in_block<simt::Fp16, 224, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_bf16_x1, 64, BlockArgs, in_block<simt::Bf16, 32, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_bf16_x2, 128, BlockArgs, in_block<simt::Bf16, 64, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_bf16_x4, 256, BlockArgs, in_block<simt::Bf16, 128, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_bf16_x5, 160, BlockArgs, in_block<simt::Bf16, 160, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_bf16_x7, 224, BlockArgs, in_block<simt::Bf16, 224, kWarp>)

}  // namespace gpubench::rnn_relu

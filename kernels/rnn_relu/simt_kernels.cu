// The kernels that every GPU runs: the projection, the plain step, and a layer within one block.
#include "kernels/rnn_relu/simt_parts.h"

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
  const std::int64_t state = args.turn == 0 ? layer.state(direction, sequence)
                                            : layer.row(direction, args.turn - 1, sequence);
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
  const std::int64_t at = layer.row(direction, args.turn, sequence) + unit;
  const T value = activate<T>(sum + layer.projected[at]);
  static_cast<T*>(layer.output)[at] = value;
  if (args.turn + 1 == layer.steps) {
    static_cast<T*>(layer.h_n)[layer.state(direction, sequence) + unit] = value;
  }
}

template <int kWidth>
struct BlockStates {
  Four<float> words[2][kWidth / 4];
};

// One sequence, with a thread for each unit and the weights in registers. Four threads share four
// units and take a quarter of the depth each, so that a load of the state feeds 16 multiply-adds.
template <typename T, int kWidth, int kWarp>
GPUBENCH_DEVICE void recur_in_block(const LayerArgs& layer) {
  constexpr int kWords = kWidth / 16;
  constexpr Tiling kTiling{.rows = kFmaUnits, .depth = kFmaDepth, .chunks = kWidth / kFmaDepth};
  auto& states = simt::block_shared<BlockStates<kWidth>>().words;
  const int unit = static_cast<int>(simt::thread_in_block());
  const int quarter = unit % 4;
  const int direction = static_cast<int>(simt::block_index() % layer.directions);
  const int sequence = static_cast<int>(simt::block_index() / layer.directions);
  const bool inside = unit < layer.hidden;

  const auto* own = static_cast<const Four<T>*>(layer.weights) +
                    (((direction * kWidth) + unit - quarter) * kWidth / 4) + quarter;
  Four<float> weights[kWords][4];
#pragma unroll
  for (int word = 0; word < kWords; ++word) {
#pragma unroll
    for (int i = 0; i < 4; ++i)
      weights[word][i] = widen_four(own[kTiling.offset(i, 16 * word) / 4]);
  }
  const std::int64_t state = layer.state(direction, sequence) + unit;
  std::int64_t at = layer.row(direction, 0, sequence) + unit;
  float value = inside ? element<T>(layer.h0, state) : 0.0F;
  float projected = inside ? layer.projected[at] : 0.0F;

  for (int turn = 0; turn < layer.steps; ++turn) {
    // A step ahead, since the load takes about as long as a step.
    const std::int64_t next = at + layer.turn_stride(direction);
    const float coming = inside && turn + 1 < layer.steps ? layer.projected[next] : 0.0F;
    states[turn % 2][unit / 4].at[quarter] = value;
    simt::block_barrier();
    float sums[4] = {};
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      const Four<float> previous = states[turn % 2][(4 * word) + quarter];
#pragma unroll
      for (int i = 0; i < 4; ++i) add_products(sums[i], previous, weights[word][i]);
    }
    fold<2, kWarp>(sums, 2);
    fold<1, kWarp>(sums, 1);
    const T rounded = activate<T>(sums[0] + projected);
    if (inside) static_cast<T*>(layer.output)[at] = rounded;
    value = simt::widen(rounded);
    projected = coming;
    at = next;
  }
  if (inside) static_cast<T*>(layer.h_n)[state] = simt::narrow<T>(value);
}

GPUBENCH_BOUNDED_KERNEL(rnn_project_fp32, kFmaGemmThreads, ProjectArgs,
                        project<float, ProjectCores, tiled::AsStored<std::uint32_t>>)
GPUBENCH_BOUNDED_KERNEL(rnn_project_fp16, kFmaGemmThreads, ProjectArgs,
                        project<simt::Fp16, ProjectCores, tiled::AsFloat<simt::Fp16>>)
GPUBENCH_BOUNDED_KERNEL(rnn_project_bf16, kFmaGemmThreads, ProjectArgs,
                        project<simt::Bf16, ProjectCores, tiled::AsFloat<simt::Bf16>>)
GPUBENCH_KERNEL(rnn_step_fp32, StepArgs, step<float>)
GPUBENCH_KERNEL(rnn_step_fp16, StepArgs, step<simt::Fp16>)
GPUBENCH_KERNEL(rnn_step_bf16, StepArgs, step<simt::Bf16>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_fp32_x1, 32, LayerArgs, recur_in_block<float, 32, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_fp32_x2, 64, LayerArgs, recur_in_block<float, 64, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_fp32_x4, 128, LayerArgs, recur_in_block<float, 128, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_fp16_x1, 32, LayerArgs, recur_in_block<simt::Fp16, 32, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_fp16_x2, 64, LayerArgs, recur_in_block<simt::Fp16, 64, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_fp16_x4, 128, LayerArgs, recur_in_block<simt::Fp16, 128, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_bf16_x1, 32, LayerArgs, recur_in_block<simt::Bf16, 32, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_bf16_x2, 64, LayerArgs, recur_in_block<simt::Bf16, 64, kWarp>)
GPUBENCH_BOUNDED_KERNEL(rnn_block_bf16_x4, 128, LayerArgs, recur_in_block<simt::Bf16, 128, kWarp>)

}  // namespace gpubench::rnn_relu

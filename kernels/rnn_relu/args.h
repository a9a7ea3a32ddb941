// What the host and the GPU kernels agree on.
#pragma once

#include <cstdint>

#include "device/kernel_image.h"

namespace gpubench {

const KernelImage& rnn_relu_image();
const KernelImage& rnn_relu_grid_image();
const KernelImage& rnn_relu_tensor_image();

namespace rnn_relu {

// A matrix that is stored as [tile][chunk][row of the tile][element of the chunk], with zeros past
// its edges, so that a warp reads each chunk of a tile in one piece.
struct Tiling {
  int rows;
  int depth;
  int chunks;

  [[nodiscard]] constexpr std::int64_t offset(std::int64_t row, int k) const {
    const std::int64_t chunk = (row / rows * chunks) + (k / depth);
    return (((chunk * rows) + (row % rows)) * depth) + (k % depth);
  }
};

// Threads that share a chunk, whatever the warp size. Each reads one word of its weights.
inline constexpr int kTeam = 32;
inline constexpr int kFmaUnits = 4;
inline constexpr int kFmaDepth = 32;
inline constexpr int kTensorUnits = 8;
inline constexpr int kTensorChunkBytes = 64;

// projected[rows, columns] = input[rows, depth] times weights[columns, depth] transposed, plus
// bias.
struct ProjectArgs {
  const void* input;
  const void* weights;  // Without them, each direction's columns repeat the input.
  const float* bias;
  float* projected;
  std::int64_t rows;
  int columns;
  int depth;
};

// Both directions of one layer. `projected` and `output` have the same shape.
struct LayerArgs {
  const void* weights;
  const float* projected;
  const void* h0;
  void* output;
  void* h_n;
  std::int64_t step_stride;  // Strides count elements.
  std::int64_t sequence_stride;
  int steps;
  int batch;
  int hidden;
  int directions;

  // Of a sequence's first unit, in `projected` and `output`.
  [[nodiscard]] constexpr std::int64_t row(int direction, int turn, int sequence) const {
    return ((direction == 0 ? turn : steps - 1 - turn) * step_stride) +
           (sequence * sequence_stride) + (std::int64_t{direction} * hidden);
  }
  // Likewise in `h0` and `h_n`.
  [[nodiscard]] constexpr std::int64_t state(int direction, int sequence) const {
    return ((std::int64_t{direction} * batch) + sequence) * hidden;
  }
  [[nodiscard]] constexpr std::int64_t turn_stride(int direction) const {
    return direction == 0 ? step_stride : -step_stride;
  }
};

// A block of the plain kernel computes a square of this side, one output for each thread.
inline constexpr int kStepTile = 16;

struct StepArgs {
  LayerArgs layer;
  int turn;
};

// A block of the tensor cores' one-block kernel takes this many sequences, and a warp so many
// units.
inline constexpr int kTensorBlockSequences = 8;
inline constexpr int kTensorBlockUnits = 16;

inline constexpr int kGridThreads = 256;
inline constexpr int kGridTeams = kGridThreads / kTeam;
inline constexpr int kGridRows = 16;  // Sequences in a tile of the state.
// The most tiles of weights whose sums a thread keeps at once.
inline constexpr int kFmaTilesAtOnce = 6;
inline constexpr int kTensorTilesAtOnce = 4;

// A block has one direction, one group of units and one group of sequences.
struct GridLayout {
  int unit_groups;
  int tiles;  // Of weights, in each block.
  int batch_groups;
  int row_tiles;  // Of sequences, in each block.
  int chunks;
  int held_chunks;  // Of each tile, in shared memory. The rest are read at every step.
};

struct GridArgs {
  LayerArgs layer;
  GridLayout layout;
  void* states;  // [direction][2], each tiled. The padding is zero, and stays so.
  std::uint32_t* barrier;
};

}  // namespace rnn_relu
}  // namespace gpubench

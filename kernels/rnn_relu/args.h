// What the host and the GPU kernels agree on.
#pragma once

#include <cstddef>
#include <cstdint>

#include "device/kernel_image.h"
#include "kernels/common/tiled_gemm_args.h"

namespace gpubench {

const KernelImage& rnn_relu_image();
const KernelImage& rnn_relu_grid_image();
const KernelImage& rnn_relu_matrix_image();
const KernelImage& rnn_relu_tensor_image();

namespace rnn_relu {

// A matrix that is stored as [band][chunk][row of the band][element of the chunk], with zeros past
// its edges, so that a warp reads each chunk of some rows in one piece.
struct Tiling {
  int rows;
  int depth;
  int chunks;
  bool is_swizzled = false;  // A chunk's words are in the order of tiled::place_of.

  // So many elements stay together.
  [[nodiscard]] constexpr int run() const {
    return is_swizzled ? depth / tiled::kChunkWords : depth;
  }
  [[nodiscard]] constexpr int within_chunk(unsigned line, unsigned k) const {
    const unsigned place = is_swizzled ? tiled::place_of(line, k / run()) : line;
    return static_cast<int>((place * run()) + (k % run()));
  }
  [[nodiscard]] constexpr std::int64_t offset(unsigned row, unsigned k) const {
    const std::int64_t chunk = (std::int64_t{row / rows} * chunks) + (k / depth);
    return (chunk * rows * depth) + within_chunk(row % rows, k % depth);
  }
};

inline constexpr int kFmaLanes = 32;  // Threads that share a chunk, whatever the warp size.
inline constexpr int kFmaUnits = 4;
inline constexpr int kFmaDepth = 32;
inline constexpr int kMatrixChunkBytes = 64;
inline constexpr int kMatrixRows = 16;

// projected[rows, columns] = input[rows, depth] times weights[columns, depth] transposed.
struct ProjectArgs {
  const void* input;
  const void* weights;
  float* projected;
  std::int64_t rows;
  int columns;
  int depth;
};

enum class Input : int {  // NOLINT(performance-enum-size): a byte costs a GPU more instructions
  projected,              // By an earlier launch, into floats, with the shape of the output.
  skipped,                // It is added as it is.
  fused  // The kernel projects it. Each direction's input weights follow its recurrent ones.
};

// Both directions of one layer.
struct LayerArgs {
  const void* weights;
  const float* bias;  // The sum of both, for each column of the output.
  const void* input;
  const void* h0;
  void* output;
  void* h_n;
  int step_rows;  // From one step of a sequence to the next, in the input and the output.
  int sequence_rows;
  int steps;
  int batch;
  int hidden;
  int directions;
  int input_width;
  Input input_is;

  [[nodiscard]] constexpr int output_width() const { return directions * hidden; }
  [[nodiscard]] constexpr int turn_rows(int direction) const {
    return direction == 0 ? step_rows : -step_rows;
  }
  [[nodiscard]] constexpr std::int64_t row(int direction, int turn, int sequence) const {
    return (std::int64_t{direction == 0 ? turn : steps - 1 - turn} * step_rows) +
           (std::int64_t{sequence} * sequence_rows);
  }
  // These are of a sequence's first unit.
  [[nodiscard]] constexpr std::int64_t in_input(int direction, int turn, int sequence) const {
    return (row(direction, turn, sequence) * input_width) +
           (input_is == Input::projected ? direction * hidden : 0);
  }
  [[nodiscard]] constexpr std::int64_t in_output(int direction, int turn, int sequence) const {
    return (row(direction, turn, sequence) * output_width()) + (std::int64_t{direction} * hidden);
  }
  [[nodiscard]] constexpr std::int64_t in_state(int direction, int sequence) const {
    return ((std::int64_t{direction} * batch) + sequence) * hidden;
  }
};

// A block of the plain kernel computes a square of this side, one output for each thread.
inline constexpr int kStepTile = 16;

struct StepArgs {
  LayerArgs layer;
  int turn;
};

// Up to this many units, a block has room for the threads and weights of a fused projection.
inline constexpr int kNarrowUnits = 128;
// Beyond it, each warp of a matrix kernel has this many tiles of 16 units.
inline constexpr int kWideTiles = 2;
inline constexpr int kWideWarps = 12;
// The chunks of its weights that it holds in registers, for a matrix instruction of that shape. The
// rest are in shared memory. WMMA needs each weight in two lanes.
constexpr int wide_held_chunks(int lanes, int columns) {
  if (columns == 8) return 6;
  return lanes == 64 ? 8 : 3;
}

// A block has one direction and a few sequences. Its weights are one band.
struct BlockArgs {
  LayerArgs layer;
  int units;  // With those that pad it.
  int chunks;
};

// The launch's shared memory, in 16-byte words: two vectors for each role, then the weights that
// registers cannot hold, or two steps' projections. A vector is [chunk][sequence][word].
struct MatrixBlockMemory {
  int vector;
  int vectors;
  int rest;

  // Each pair of sequences is padded, so that neither loads nor stores meet a bank twice.
  static constexpr int words_before(int sequence, int element_bytes) {
    return (sequence * tiled::kChunkWords) + (sequence / 2 * (element_bytes / 2));
  }

  static constexpr MatrixBlockMemory of(const Tiling& weights, int held_chunks, int sequences,
                                        bool is_fused) {
    const int vector = weights.chunks * words_before(sequences, kMatrixChunkBytes / weights.depth);
    return {.vector = vector,
            .vectors = (is_fused ? 4 : 2) * vector,
            .rest = is_fused ? 2 * weights.rows * sequences / 4
                             : (weights.chunks - held_chunks) * weights.rows * tiled::kChunkWords};
  }
};

inline constexpr int kGridThreads = 256;
inline constexpr int kGridRows = 16;  // Sequences in a band of the state.
// The most units whose sums a block keeps at once. More take another pass over the state.
inline constexpr int kMatrixUnitsAtOnce = 64;
// Widening 16-bit values takes registers too.
constexpr int fma_units_at_once(std::size_t element_bytes) { return element_bytes == 4 ? 28 : 24; }

// A block has one direction, one band of weights and one group of sequences.
struct GridLayout {
  int unit_groups;
  int tiles;  // Of weights, in each block.
  int batch_groups;
  int row_tiles;    // Of sequences, in each block.
  int rounds;       // In each, every team of a block takes one chunk of the depth.
  int held_rounds;  // Whose weights are in shared memory. The rest are read at every step.
};

struct GridArgs {
  LayerArgs layer;
  GridLayout layout;
  void* states;  // [direction][2], each tiled. The padding is zero, and stays so.
  std::uint32_t* barrier;
};

}  // namespace rnn_relu
}  // namespace gpubench

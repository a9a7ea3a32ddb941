// A layer across a cooperative grid. Each block keeps its units' weights in shared memory. At each
// step its teams split the depth between them, and their partial sums meet in shared memory.
//
// The state has two copies in global memory. A step reads one and writes the other, with a grid
// barrier between steps, so no place is both read and written between two barriers.
//
// A `Product` multiplies a chunk of kGridRows sequences by a chunk of one tile of weights. It has:
//
//   Element, State, Word     of the tensors, of the shared state, and of a thread's load of weights
//   kUnits, kDepth           of a chunk of weights
//   kTilesAtOnce, kAhead     the tiles that a thread sums at once, and the chunks loaded ahead
//   Vectors load(const State* chunk, lane, rows)     with zeros after that many rows
//   multiply(Sums&, const Vectors&, const Word* chunk, lane)
//   store(Sums&, float* tile, lane)     as [kGridRows][kUnits]; the whole block must call it
#pragma once

#include "kernels/rnn_relu/simt_parts.h"

namespace gpubench::rnn_relu {

template <typename Product>
class GridBlock {
 public:
  GPUBENCH_DEVICE explicit GridBlock(const GridArgs& args)
      : layer_(args.layer), layout_(args.layout) {
    const int block = static_cast<int>(simt::block_index());
    const int unit_group = block % layout_.unit_groups;
    const int rest = block / layout_.unit_groups;
    direction_ = rest / layout_.batch_groups;
    first_unit_ = unit_group * layout_.tiles * Product::kUnits;
    first_sequence_ = rest % layout_.batch_groups * layout_.row_tiles * kGridRows;
    end_sequence_ = least(layer_.batch, first_sequence_ + (layout_.row_tiles * kGridRows));
    state_size_ =
        std::int64_t{layout_.batch_groups} * layout_.row_tiles * layout_.chunks * kChunkStates;
    states_ = static_cast<State*>(args.states) + (2 * direction_ * state_size_);
    weights_ = static_cast<const Word*>(layer_.weights) +
               (std::int64_t{(direction_ * layout_.unit_groups) + unit_group} * layout_.tiles *
                layout_.chunks * kTeam);
  }

  GPUBENCH_DEVICE void hold_weights() const {
    const int words = layout_.held_chunks * kTeam;
    for (int tile = 0; tile < layout_.tiles; ++tile) {
      const Word* from = weights_ + (std::int64_t{tile} * layout_.chunks * kTeam);
#pragma unroll 4
      for (int i = thread(); i < words; i += kGridThreads) held()[(tile * words) + i] = from[i];
    }
  }

  GPUBENCH_DEVICE void share_first_state() const {
    const int units = least(layout_.tiles * Product::kUnits, layer_.hidden - first_unit_);
    for (int sequence = first_sequence_ + team(); sequence < end_sequence_;
         sequence += kGridTeams) {
      for (int unit = first_unit_ + lane(); unit < first_unit_ + units; unit += kTeam) {
        share(0, sequence, unit,
              static_cast<const Element*>(layer_.h0)[layer_.state(direction_, sequence) + unit]);
      }
    }
  }

  GPUBENCH_DEVICE void step(int turn) const {
    for (int sequence = first_sequence_; sequence < end_sequence_; sequence += kGridRows) {
      for (int tile = 0; tile < layout_.tiles; tile += kTiles) {
        compute({turn, sequence, tile, least(kTiles, layout_.tiles - tile)});
      }
    }
  }

 private:
  using Element = typename Product::Element;
  using State = typename Product::State;
  using Word = typename Product::Word;
  using Vectors = typename Product::Vectors;
  using Sums = typename Product::Sums;

  static constexpr int kTiles = Product::kTilesAtOnce;
  static constexpr int kTileValues = kGridRows * Product::kUnits;
  static constexpr int kChunkStates = kGridRows * Product::kDepth;
  static constexpr int kOutputsEach = ((kTiles * kTileValues) + kGridThreads - 1) / kGridThreads;

  // The outputs that the block computes at once.
  struct Patch {
    int turn;
    int first_sequence;
    int first_tile;
    int tiles;
  };
  struct Output {
    int index;  // Among a team's partial sums.
    int sequence;
    int unit;
    bool exists;
  };

  static GPUBENCH_DEVICE int least(int a, int b) { return a < b ? a : b; }
  static GPUBENCH_DEVICE int thread() { return static_cast<int>(simt::thread_in_block()); }
  static GPUBENCH_DEVICE int team() { return static_cast<int>(simt::thread_in_block() / kTeam); }
  static GPUBENCH_DEVICE int lane() { return static_cast<int>(simt::thread_in_block() % kTeam); }

  // Shared memory holds each team's partial sums, and then the weights.
  [[nodiscard]] GPUBENCH_DEVICE float* partials(int of_team) const {
    return static_cast<float*>(simt::launch_shared()) +
           (of_team * least(kTiles, layout_.tiles) * kTileValues);
  }
  [[nodiscard]] GPUBENCH_DEVICE Word* held() const {
    return reinterpret_cast<Word*>(partials(kGridTeams));
  }

  [[nodiscard]] GPUBENCH_DEVICE State* state_at(int turn, int sequence, int unit) const {
    const Tiling tiling{.rows = kGridRows, .depth = Product::kDepth, .chunks = layout_.chunks};
    return states_ + (turn % 2 * state_size_) + tiling.offset(sequence, unit);
  }
  GPUBENCH_DEVICE void share(int turn, int sequence, int unit, Element value) const {
    *state_at(turn, sequence, unit) = static_cast<State>(value);
  }

  [[nodiscard]] GPUBENCH_DEVICE Output output_of(const Patch& patch, int nth) const {
    const int index = thread() + (nth * kGridThreads);
    const int tile = index / kTileValues;
    const int sequence = patch.first_sequence + (index % kTileValues / Product::kUnits);
    const int unit =
        first_unit_ + ((patch.first_tile + tile) * Product::kUnits) + (index % Product::kUnits);
    return {index, sequence, unit,
            tile < patch.tiles && sequence < layer_.batch && unit < layer_.hidden};
  }

  GPUBENCH_DEVICE void load(Vectors* vectors, const State* previous, int first_chunk,
                            int rows) const {
#pragma unroll
    for (int i = 0; i < Product::kAhead; ++i) {
      const int chunk = first_chunk + (i * kGridTeams);
      if (chunk < layout_.chunks)
        vectors[i] = Product::load(previous + (chunk * kChunkStates), lane(), rows);
    }
  }

  static GPUBENCH_DEVICE void multiply(Sums* sums, const Patch& patch, const Vectors& vectors,
                                       const Word* chunk, int chunks_in_tile) {
    chunk += std::int64_t{patch.first_tile} * chunks_in_tile * kTeam;
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) {
      if (tile < patch.tiles) {
        Product::multiply(sums[tile], vectors, chunk + (tile * chunks_in_tile * kTeam), lane());
      }
    }
  }

  // The next chunks of the state are on their way while these are multiplied.
  GPUBENCH_DEVICE void accumulate(Sums* sums, const Patch& patch) const {
    constexpr int kStride = Product::kAhead * kGridTeams;
    const State* previous = state_at(patch.turn, patch.first_sequence, 0);
    Vectors coming[Product::kAhead] = {};
    const int rows = layer_.batch - patch.first_sequence;
    load(coming, previous, team(), rows);
    for (int first = team(); first < layout_.chunks; first += kStride) {
      Vectors present[Product::kAhead];
#pragma unroll
      for (int i = 0; i < Product::kAhead; ++i) present[i] = coming[i];
      load(coming, previous, first + kStride, rows);
#pragma unroll
      for (int i = 0; i < Product::kAhead; ++i) {
        const int chunk = first + (i * kGridTeams);
        if (chunk < layout_.held_chunks) {
          multiply(sums, patch, present[i], held() + (chunk * kTeam), layout_.held_chunks);
        } else if (chunk < layout_.chunks) {
          multiply(sums, patch, present[i], weights_ + (chunk * kTeam), layout_.chunks);
        }
      }
    }
  }

  GPUBENCH_DEVICE void compute(const Patch& patch) const {
    float totals[kOutputsEach];
#pragma unroll
    for (int nth = 0; nth < kOutputsEach; ++nth) {
      const Output own = output_of(patch, nth);
      totals[nth] =
          own.exists ? layer_.projected[layer_.row(direction_, patch.turn, own.sequence) + own.unit]
                     : 0.0F;
    }
    Sums sums[kTiles] = {};
    accumulate(sums, patch);

    simt::block_barrier();  // The last patch's partial sums have been read.
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) {
      if (tile < patch.tiles)
        Product::store(sums[tile], partials(team()) + (tile * kTileValues), lane());
    }
    simt::block_barrier();
#pragma unroll
    for (int nth = 0; nth < kOutputsEach; ++nth) {
      const Output own = output_of(patch, nth);
      if (!own.exists) continue;
#pragma unroll
      for (int each = 0; each < kGridTeams; ++each) totals[nth] += partials(each)[own.index];
      finish(patch.turn, own, activate<Element>(totals[nth]));
    }
  }

  GPUBENCH_DEVICE void finish(int turn, const Output& own, Element value) const {
    static_cast<Element*>(layer_.output)[layer_.row(direction_, turn, own.sequence) + own.unit] =
        value;
    if (turn + 1 < layer_.steps) {
      share(turn + 1, own.sequence, own.unit, value);
    } else {
      static_cast<Element*>(layer_.h_n)[layer_.state(direction_, own.sequence) + own.unit] = value;
    }
  }

  LayerArgs layer_;
  GridLayout layout_;
  int direction_;
  int first_unit_;
  int first_sequence_;
  int end_sequence_;
  std::int64_t state_size_;
  State* states_;
  const Word* weights_;
};

template <typename Product>
GPUBENCH_DEVICE void recur_in_grid(const GridArgs& args) {
  const GridBlock<Product> block(args);
  block.hold_weights();
  block.share_first_state();
  for (int turn = 0; turn < args.layer.steps; ++turn) {
    simt::grid_barrier(args.barrier);
    block.step(turn);
  }
}

}  // namespace gpubench::rnn_relu

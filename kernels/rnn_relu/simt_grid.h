// A layer across a cooperative grid. Each block keeps its units' weights in shared memory. At each
// step its teams split the depth between them, and their partial sums meet in shared memory.
//
// The state has two copies in global memory. A step reads one and writes the other, with a grid
// barrier between steps, so no place is both read and written between two barriers.
//
// The depth is padded to whole rounds, and the loop over it is compiled for each number of tiles.
// So all teams take the same branches, and none lies between a chunk's products.
//
// A `Product` multiplies a chunk of kGridRows sequences by a chunk of one tile of weights. It has:
//
//   Element, State, Word     of the tensors, of the shared state, and of a thread's load of weights
//   kLanes                   in a team
//   kUnits, kDepth           of a chunk of weights
//   kUnitsAtOnce             whose sums a thread's registers hold
//   kRoundsInGroup           that are multiplied with no branch between them
//   State stage(Element)
//   in_chunk(sequence, k)    the place of a value in a chunk of the state
//   Vectors load(const State* chunk, lane, rows)     rows after that many may be any
//   multiply(Sums&, const Vectors&, const Word* tile, lane)
//   store(Sums&, float* tile, lane)     the whole block must call it
//   Place place_of_sum(index)           in that tile
#pragma once

#include "kernels/rnn_relu/simt_parts.h"

namespace gpubench::rnn_relu {

template <typename Product>
class GridBlock {
 public:
  GPUBENCH_DEVICE explicit GridBlock(const GridArgs& args)
      : layer_(args.layer), layout_(args.layout), barrier_(args.barrier) {
    const int block = static_cast<int>(simt::block_index());
    const int unit_group = block % layout_.unit_groups;
    const int rest = block / layout_.unit_groups;
    direction_ = rest / layout_.batch_groups;
    first_unit_ = unit_group * layout_.tiles * Product::kUnits;
    end_unit_ = least(layer_.hidden, first_unit_ + (layout_.tiles * Product::kUnits));
    first_sequence_ = rest % layout_.batch_groups * layout_.row_tiles * kGridRows;
    end_sequence_ = least(layer_.batch, first_sequence_ + (layout_.row_tiles * kGridRows));
    state_size_ =
        std::int64_t{layout_.batch_groups} * layout_.row_tiles * layout_.rounds * kRoundStates;
    states_ = static_cast<State*>(args.states) + (2 * direction_ * state_size_);
    weights_ = static_cast<const Word*>(layer_.weights) +
               (std::int64_t{(direction_ * layout_.unit_groups) + unit_group} * layout_.rounds *
                round_words());
  }

  GPUBENCH_DEVICE void hold_weights() const {
#pragma unroll 8
    for (int i = thread(); i < layout_.held_rounds * round_words(); i += kGridThreads)
      held()[i] = weights_[i];
  }

  GPUBENCH_DEVICE void share_first_state() const {
#pragma unroll 1
    for (int sequence = first_sequence_ + team(); sequence < end_sequence_; sequence += kTeams) {
      const auto* h0 =
          static_cast<const Element*>(layer_.h0) + layer_.in_state(direction_, sequence);
#pragma unroll 1
      for (int unit = first_unit_ + lane(); unit < end_unit_; unit += Product::kLanes)
        state_at(0, sequence, unit) = Product::stage(h0[unit]);
    }
  }

  GPUBENCH_DEVICE void step(int turn) const {
#pragma unroll 1
    for (int sequence = first_sequence_; sequence < end_sequence_; sequence += kGridRows) {
#pragma unroll 1
      for (int tile = 0; tile < layout_.tiles; tile += kMostTiles) {
        compute({turn, sequence, tile, least(kMostTiles, layout_.tiles - tile)});
      }
    }
  }

 private:
  using Element = typename Product::Element;
  using State = typename Product::State;
  using Word = typename Product::Word;
  using Vectors = typename Product::Vectors;
  using Sums = typename Product::Sums;

  static constexpr int kTeams = kGridThreads / Product::kLanes;
  static constexpr int kMostTiles = Product::kUnitsAtOnce / Product::kUnits;
  static constexpr int kTileValues = kGridRows * Product::kUnits;
  static constexpr int kTileWords =
      Product::kUnits * Product::kDepth * sizeof(State) / sizeof(Word);
  static constexpr int kChunkStates = kGridRows * Product::kDepth;
  static constexpr int kRoundStates = kTeams * kChunkStates;
  // A thread finishes outputs of one sequence, that are so many units apart.
  static constexpr int kUnitsApart = kGridThreads / kGridRows;
  static constexpr int kOutputs = (Product::kUnitsAtOnce + kUnitsApart - 1) / kUnitsApart;

  // The outputs that the block computes at once.
  struct Patch {
    int turn;
    int first_sequence;
    int first_tile;
    int tiles;
  };

  static GPUBENCH_DEVICE int thread() { return static_cast<int>(simt::thread_in_block()); }
  static GPUBENCH_DEVICE int team() {
    return static_cast<int>(simt::thread_in_block() / Product::kLanes);
  }
  static GPUBENCH_DEVICE int lane() {
    return static_cast<int>(simt::thread_in_block() % Product::kLanes);
  }

  [[nodiscard]] GPUBENCH_DEVICE int round_words() const {
    return kTeams * layout_.tiles * kTileWords;
  }

  // Shared memory holds the partial sums, as [tile][team][sum], and then the weights.
  static GPUBENCH_DEVICE float* partials(int tile, int of_team) {
    return static_cast<float*>(simt::launch_shared()) + (((tile * kTeams) + of_team) * kTileValues);
  }
  [[nodiscard]] GPUBENCH_DEVICE Word* held() const {
    return reinterpret_cast<Word*>(partials(least(kMostTiles, layout_.tiles), 0));
  }

  // The state is [band of sequences][chunk].
  [[nodiscard]] GPUBENCH_DEVICE State* band_of(int turn, unsigned sequence) const {
    return states_ + ((turn & 1) * state_size_) +
           (std::int64_t{sequence / kGridRows} * layout_.rounds * kRoundStates);
  }
  [[nodiscard]] GPUBENCH_DEVICE State& state_at(int turn, unsigned sequence, unsigned unit) const {
    return band_of(turn, sequence)[(unit / Product::kDepth * kChunkStates) +
                                   Product::in_chunk(sequence % kGridRows, unit % Product::kDepth)];
  }

  template <int kTiles>
  static GPUBENCH_DEVICE void multiply(Sums* sums, const Vectors& vectors, const Word* weights) {
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile)
      Product::multiply(sums[tile], vectors, weights + (tile * kTileWords), lane());
  }

  // Products on matrix cores take far less time than a load. So all the loads that registers can
  // take start first, and the products follow in groups, since a branch must wait for those before
  // it. There are two groups of kRounds, and one of each smaller power of two.
  template <int kTiles, int kRounds, int kGroups>
  GPUBENCH_DEVICE void add_burst(Sums* sums, const State* state, int rows, const Word* weights,
                                 int left) const {
    const int taken = left >= kRounds ? kRounds : 0;
    Vectors vectors[kRounds] = {};  // Left unset, they would hold registers throughout the kernel.
    if (taken > 0) {
#pragma unroll
      for (int i = 0; i < kRounds; ++i)
        vectors[i] = Product::load(state + (i * kRoundStates), lane(), rows);
    }
    if constexpr (kRounds > 1) {
      add_burst<kTiles, (kGroups > 1 ? kRounds : kRounds / 2), 1>(
          sums, state + (taken * kRoundStates), rows, weights + (taken * round_words()),
          left - taken);
    }
    if (taken > 0) {
#pragma unroll
      for (int i = 0; i < kRounds; ++i)
        multiply<kTiles>(sums, vectors[i], weights + (i * round_words()));
    }
  }

  template <int kTiles>
  GPUBENCH_DEVICE void add_in_bursts(Sums* sums, const State* state, int rows,
                                     const Word* weights) const {
    constexpr int kBurst = (3 * Product::kRoundsInGroup) - 1;
#pragma unroll 1
    for (int left = layout_.held_rounds; left > 0; left -= kBurst) {
      add_burst<kTiles, Product::kRoundsInGroup, 2>(sums, state, rows, weights, left);
      state += kBurst * kRoundStates;
      weights += kBurst * round_words();
    }
  }

  // Multiplies a round while the next is loaded, for products that are slow or short of registers.
  template <int kTiles>
  GPUBENCH_DEVICE void add_one_behind(Sums* sums, const State* state, int rows,
                                      const Word* weights) const {
    Vectors coming = Product::load(state, lane(), rows);
#pragma unroll 1
    for (int left = layout_.held_rounds; left > 0; --left, weights += round_words()) {
      const Vectors present = coming;
      state += kRoundStates;
      if (left > 1) coming = Product::load(state, lane(), rows);
      multiply<kTiles>(sums, present, weights);
    }
  }

  // Leaves this team's partial sums in shared memory.
  template <int kTiles>
  GPUBENCH_DEVICE void sum_up(const Patch& patch) const {
    const State* state = band_of(patch.turn, patch.first_sequence) + (team() * kChunkStates);
    const int rows = layer_.batch - patch.first_sequence;
    const int own_words = ((team() * layout_.tiles) + patch.first_tile) * kTileWords;
    Sums sums[kTiles] = {};
    if constexpr (Product::kRoundsInGroup > 1) {
      add_in_bursts<kTiles>(sums, state, rows, held() + own_words);
    } else {
      add_one_behind<kTiles>(sums, state, rows, held() + own_words);
    }
#pragma unroll 1
    for (std::int64_t round = layout_.held_rounds; round < layout_.rounds; ++round) {
      multiply<kTiles>(sums, Product::load(state + (round * kRoundStates), lane(), rows),
                       weights_ + (round * round_words()) + own_words);
    }

    simt::block_barrier();  // The last patch's partial sums have been read.
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile)
      Product::store(sums[tile], partials(tile, team()), lane());
  }

  template <int kFewest, int kMost>
  GPUBENCH_DEVICE void sum_up_between(const Patch& patch) const {
    constexpr int kMiddle = (kFewest + kMost) / 2;
    if constexpr (kFewest == kMost) {
      sum_up<kMost>(patch);
    } else if (patch.tiles <= kMiddle) {
      sum_up_between<kFewest, kMiddle>(patch);
    } else {
      sum_up_between<kMiddle + 1, kMost>(patch);
    }
  }

  GPUBENCH_DEVICE void compute(const Patch& patch) const {
    const int own_tile = static_cast<int>(simt::thread_in_block() / kTileValues);
    const int own_sum = static_cast<int>(simt::thread_in_block() % kTileValues);
    const Place place = Product::place_of_sum(own_sum);
    const int sequence = patch.first_sequence + place.sequence;
    const int patch_unit = first_unit_ + (patch.first_tile * Product::kUnits);
    const int unit = patch_unit + (own_tile * Product::kUnits) + place.unit;
    const int units =
        sequence < layer_.batch ? least(end_unit_, patch_unit + Product::kUnitsAtOnce) - unit : 0;

    // No block writes these, so they are loaded while the others arrive at the barrier.
    std::uint32_t inputs[kOutputs];
    float biases[kOutputs];
    with_input_bits<Element>(layer_, [&](const auto* input) {
      const std::int64_t at = layer_.in_input(direction_, patch.turn, sequence) + unit;
#pragma unroll
      for (int i = 0; i < kOutputs; ++i)
        inputs[i] = i * kUnitsApart < units ? input[at + (i * kUnitsApart)] : 0;
    });
    const float* bias = layer_.bias + ((direction_ * layer_.hidden) + unit);
#pragma unroll
    for (int i = 0; i < kOutputs; ++i)
      biases[i] = i * kUnitsApart < units ? bias[i * kUnitsApart] : 0;
    if (patch.first_sequence == first_sequence_ && patch.first_tile == 0)
      simt::grid_barrier(barrier_);

    sum_up_between<1, kMostTiles>(patch);
    simt::block_barrier();
#pragma unroll
    for (int i = 0; i < kOutputs; ++i) {
      if (i * kUnitsApart >= units) break;
      const int tile = own_tile + (i * kUnitsApart / Product::kUnits);
      float total = widen_input<Element>(layer_, inputs[i]) + biases[i];
#pragma unroll
      for (int each = 0; each < kTeams; ++each) total += partials(tile, each)[own_sum];
      finish(patch.turn, {sequence, unit + (i * kUnitsApart)}, activate<Element>(total));
    }
  }

  GPUBENCH_DEVICE void finish(int turn, Place own, Element value) const {
    if (turn + 1 < layer_.steps) {
      state_at(turn + 1, own.sequence, own.unit) = Product::stage(value);
    } else {
      static_cast<Element*>(layer_.h_n)[layer_.in_state(direction_, own.sequence) + own.unit] =
          value;
    }
    static_cast<Element*>(
        layer_.output)[layer_.in_output(direction_, turn, own.sequence) + own.unit] = value;
  }

  LayerArgs layer_;
  GridLayout layout_;
  std::uint32_t* barrier_;
  int direction_;
  int first_unit_;
  int end_unit_;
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
#pragma unroll 1
  for (int turn = 0; turn < args.layer.steps; ++turn) block.step(turn);
}

}  // namespace gpubench::rnn_relu

// The products of both persistent kernels, on a `Unit` of matrix_cores.h. A `Stager` turns an
// element's bits into those that are multiplied; the weights were staged on the host.
#pragma once

#include "kernels/common/matrix_cores.h"
#include "kernels/rnn_relu/simt_block.h"
#include "kernels/rnn_relu/simt_grid.h"

namespace gpubench::rnn_relu {

using tiled::in_warps;

template <typename T, typename OwnUnit, typename Stager>
struct Matrices {
  using Element = T;
  using Unit = OwnUnit;
  using Staged = typename Unit::Staged;
  using Word = tiled::Word<Staged>;
  using Lines = tiled::Lines<Staged>;
  static constexpr int kDepth = kMatrixChunkBytes / sizeof(Staged);
  static constexpr int kSums = kMatrixRows * Unit::kColumns / Unit::kLanes;  // In each lane.

  static GPUBENCH_DEVICE Staged stage(T value) { return Stager{}(tiled::same_bits<Staged>(value)); }
  static GPUBENCH_DEVICE void project(const ProjectArgs& args) {
    rnn_relu::project<tiled::MatrixCores<Unit>, Stager>(args);
  }
};

template <typename Half, int kWarp>
using Halves = Matrices<Half, tiled::HalfUnit<Half, kWarp>, tiled::AsStored<std::uint16_t>>;

// The more weights a thread holds, the longer its steps, and the fewer registers it has for input.
constexpr int turns_ahead(bool is_narrow, int held_chunks) {
  if (!is_narrow || held_chunks > 4) return 1;
  return held_chunks == 4 ? 2 : 4;
}

// Each warp has kTiles tiles of 16 units as the rows, and the block's sequences as the columns. It
// keeps kHeld chunks of its weights in registers. A narrow layer has no more than those.
template <typename M, int kTiles, int kHeld>
class MatrixBlockProduct {
  using Unit = typename M::Unit;

 public:
  using Element = typename M::Element;
  static constexpr int kSequences = Unit::kColumns;
  static constexpr int kOutputs = kTiles * M::kSums;
  static constexpr bool kCanFuse = kTiles == 1;
  static constexpr int kAhead = turns_ahead(kCanFuse, kHeld);

  GPUBENCH_DEVICE MatrixBlockProduct(const BlockArgs& args, const BlockRole& role)
      : first_unit_(role.thread / Unit::kLanes * kTiles * kMatrixRows),
        chunk_words_(args.units * tiled::kChunkWords),
        chunks_(kCanFuse ? kHeld : args.chunks),
        memory_(MatrixBlockMemory::of({args.units, M::kDepth, chunks_, true}, kHeld, kSequences,
                                      kCanFuse && args.layer.input_is == Input::fused)) {
    const Word* matrix =
        static_cast<const Word*>(args.layer.weights) + (role.matrix * chunks_ * chunk_words_);
    const int thread = static_cast<int>(simt::thread_in_block());
    const int threads = static_cast<int>(simt::block_threads());
    if constexpr (!kCanFuse) {
#pragma unroll 4
      for (int i = thread; i < memory_.rest; i += threads)
        rest()[i] = matrix[(kHeld * chunk_words_) + i];
    }
#pragma unroll
    for (int chunk = 0; chunk < kHeld; ++chunk)
      load(weights_[chunk], matrix + (chunk * chunk_words_));
    // No thread puts the depth that pads the last chunks.
#pragma unroll 1
    for (int i = thread; i < memory_.vectors; i += threads) shared()[i] = {};
    simt::block_barrier();
  }

  static GPUBENCH_DEVICE Place apart(int i) {
    return {static_cast<int>(Unit::column_of(0, i % M::kSums)),
            static_cast<int>((i / M::kSums * kMatrixRows) + Unit::row_of(0, i % M::kSums))};
  }
  [[nodiscard]] GPUBENCH_DEVICE Place first() const {
    return {static_cast<int>(Unit::column_of(lane(), 0)),
            first_unit_ + static_cast<int>(Unit::row_of(lane(), 0))};
  }
  [[nodiscard]] GPUBENCH_DEVICE void* handed() const { return rest(); }

  GPUBENCH_DEVICE void put(int vector, int i, Element value) const {
    // No tile crosses a chunk, so the two offsets add up, and the second is a constant.
    auto* const own = reinterpret_cast<Staged*>(words_of(vector, 0)) + in_vector(first());
    own[in_vector(apart(i))] = M::stage(value);
  }

  GPUBENCH_DEVICE void multiply(int vector, float* outputs) const {
    // A product takes longer to finish than to issue, so a warp needs two chains of them.
    constexpr int kChains = kTiles == 1 && kHeld > 1 ? 2 : 1;
    typename Unit::Sums sums[kChains][kTiles] = {};
#pragma unroll
    for (int i = 0; i < kOutputs; ++i) sums[kChains - 1][i / M::kSums][i % M::kSums] = outputs[i];
#pragma unroll
    for (int chunk = 0; chunk < kHeld; ++chunk)
      multiply(sums[chunk % kChains], weights_[chunk], words_of(vector, chunk));
#pragma unroll 1
    for (int chunk = kHeld; chunk < chunks_; ++chunk) {
      Chunk weights;
      load(weights, rest() + ((chunk - kHeld) * chunk_words_));
      multiply(sums[0], weights, words_of(vector, chunk));
    }
#pragma unroll
    for (int i = 0; i < kOutputs; ++i) {
      outputs[i] = sums[0][i / M::kSums][i % M::kSums];
      if (kChains > 1) outputs[i] += sums[kChains - 1][i / M::kSums][i % M::kSums];
    }
  }

 private:
  using Word = typename M::Word;
  using Staged = typename M::Staged;
  using Chunk = typename Unit::Rows[Unit::kSteps][kTiles];

  static constexpr int kVectorChunkWords =
      MatrixBlockMemory::words_before(kSequences, sizeof(Staged));

  static GPUBENCH_DEVICE unsigned in_vector(Place place) {
    const auto unit = static_cast<unsigned>(place.unit);
    const unsigned word = (unit / M::kDepth * kVectorChunkWords) +
                          MatrixBlockMemory::words_before(place.sequence, sizeof(Staged));
    return (word * (sizeof(Word) / sizeof(Staged))) + (unit % M::kDepth);
  }
  static GPUBENCH_DEVICE unsigned lane() { return simt::thread_in_block() % Unit::kLanes; }
  static GPUBENCH_DEVICE Word* shared() { return static_cast<Word*>(simt::launch_shared()); }
  [[nodiscard]] GPUBENCH_DEVICE Word* rest() const { return shared() + memory_.vectors; }
  [[nodiscard]] GPUBENCH_DEVICE Word* words_of(int vector, int chunk) const {
    return shared() + (vector * memory_.vector) + (chunk * kVectorChunkWords);
  }

  GPUBENCH_DEVICE void load(Chunk& weights, const Word* chunk) const {
#pragma unroll
    for (unsigned step = 0; step < Unit::kSteps; ++step) {
#pragma unroll
      for (int tile = 0; tile < kTiles; ++tile) {
        const int unit = first_unit_ + (tile * kMatrixRows);
        weights[step][tile] =
            Unit::load_rows(typename M::Lines{chunk + (unit * tiled::kChunkWords)}, lane(), step);
      }
    }
  }

  static GPUBENCH_DEVICE void multiply(typename Unit::Sums* sums, const Chunk& weights,
                                       const Word* values) {
    const auto at = [&](int sequence, unsigned word) {
      return values[MatrixBlockMemory::words_before(sequence, sizeof(Staged)) + word];
    };
#pragma unroll
    for (unsigned step = 0; step < Unit::kSteps; ++step) {
      const auto columns = Unit::load_columns(at, lane(), step);
#pragma unroll
      for (int tile = 0; tile < kTiles; ++tile)
        Unit::multiply(sums[tile], weights[step][tile], columns);
    }
  }

  int first_unit_;
  int chunk_words_;
  int chunks_;
  MatrixBlockMemory memory_;
  Chunk weights_[kHeld];
};

template <typename M, int kChunks>
GPUBENCH_DEVICE void in_narrow_block(const BlockArgs& args) {
  recur_in_block<MatrixBlockProduct<M, 1, kChunks>>(args);
}

template <typename M>
GPUBENCH_DEVICE void in_wide_block(const BlockArgs& args) {
  constexpr int kHeld = wide_held_chunks(M::Unit::kLanes, M::Unit::kColumns);
  recur_in_block<MatrixBlockProduct<M, kWideTiles, kHeld>>(args);
}

// The sequences are the rows, and a tile of weights is the columns.
template <typename M>
struct MatrixGridProduct {
  using Unit = typename M::Unit;
  using Element = typename M::Element;
  using State = typename M::Staged;
  using Word = typename M::Word;
  struct Vectors {
    typename Unit::Rows steps[Unit::kSteps];
  };
  struct Sums {
    typename Unit::Sums at;
  };

  static constexpr int kLanes = Unit::kLanes;
  static constexpr int kUnits = Unit::kColumns;
  static constexpr int kDepth = M::kDepth;
  static constexpr int kUnitsAtOnce = kMatrixUnitsAtOnce;
  // WMMA's operands take twice the registers, which leaves none for a burst.
  static constexpr int kRoundsInGroup = Unit::kSteps == 1 ? 4 : 1;

  static GPUBENCH_DEVICE State stage(Element value) { return M::stage(value); }

  static GPUBENCH_DEVICE unsigned in_chunk(unsigned sequence, unsigned k) {
    constexpr unsigned kInPart = sizeof(std::uint32_t) / sizeof(State);
    return (Unit::place_of_part(sequence, k / kInPart) * kInPart) + (k % kInPart);
  }

  static GPUBENCH_DEVICE Vectors load(const State* chunk, int lane, int rows) {
    const auto at = [&](unsigned word) {
      return simt::load_coherent(reinterpret_cast<const Word*>(chunk) + word);
    };
    Vectors vectors;
#pragma unroll
    for (unsigned step = 0; step < Unit::kSteps; ++step)
      vectors.steps[step] = Unit::load_placed(at, lane, step, rows - 1);
    return vectors;
  }

  static GPUBENCH_DEVICE void multiply(Sums& sums, const Vectors& vectors, const Word* tile,
                                       int lane) {
#pragma unroll
    for (unsigned step = 0; step < Unit::kSteps; ++step) {
      Unit::multiply(sums.at, vectors.steps[step],
                     Unit::load_columns(typename M::Lines{tile}, lane, step));
    }
  }

  // As [sum / 4][lane][sum % 4].
  static GPUBENCH_DEVICE void store(Sums& sums, float* tile, int lane) {
#pragma unroll
    for (int i = 0; i < M::kSums; i += 4) {
      reinterpret_cast<FourFloats*>(tile)[(i / 4 * kLanes) + lane] = {
          {sums.at[i], sums.at[i + 1], sums.at[i + 2], sums.at[i + 3]}};
    }
  }
  static GPUBENCH_DEVICE Place place_of_sum(unsigned index) {
    const unsigned lane = index / 4 % kLanes;
    const unsigned i = (index / 4 / kLanes * 4) + (index % 4);
    return {static_cast<int>(Unit::row_of(lane, i)), static_cast<int>(Unit::column_of(lane, i))};
  }
};

}  // namespace gpubench::rnn_relu

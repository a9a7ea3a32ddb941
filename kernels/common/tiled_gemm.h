// A product of matrices through shared memory, for every GPU. `gemm` and rnn_relu's projection are
// both made of it.
//
// A block takes 64 bytes of the depth at a time. While it multiplies one such chunk, the next is on
// its way into registers, and goes from there into a second buffer. So a chunk costs one barrier.
//
// A `Stager` turns the bits of an element in memory into those that are multiplied. `Cores`
// multiply: FmaCores below, or MatrixCores in matrix_cores.h.
#pragma once

#include <type_traits>

#include "device/simt.h"
#include "kernels/common/tiled_gemm_args.h"

namespace gpubench::tiled {

template <typename To, typename From>
GPUBENCH_DEVICE To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof(to));
  return to;
}

// So many elements, which move in one instruction and stay packed in registers.
template <typename Bits, int kCount>
struct alignas(kCount * sizeof(Bits)) Packed {
  using Part = std::conditional_t<sizeof(Bits) == 8, std::uint64_t, std::uint32_t>;
  static constexpr int kInPart = sizeof(Part) / sizeof(Bits);
  Part parts[kCount / kInPart];

  [[nodiscard]] GPUBENCH_DEVICE Bits get(int i) const {
    return static_cast<Bits>(parts[i / kInPart] >> (i % kInPart * 8 * sizeof(Bits)));
  }
  // In a place that holds zero.
  GPUBENCH_DEVICE void put(int i, Bits bits) {
    parts[i / kInPart] |= Part{bits} << (i % kInPart * 8 * sizeof(Bits));
  }
};

template <typename Bits>
using Word = Packed<Bits, 16 / sizeof(Bits)>;

inline constexpr int kSlabRows = 32;

template <typename Stored>
struct AsStored {
  using Bits = Stored;
  using Staged = Stored;
  GPUBENCH_DEVICE Staged operator()(Bits bits) const { return bits; }
};

template <typename Half>
struct AsFloat {
  using Bits = std::uint16_t;
  using Staged = std::uint32_t;
  GPUBENCH_DEVICE Staged operator()(Bits bits) const {
    if constexpr (std::is_same_v<Half, simt::Bf16>) {
      return Staged{bits} << 16U;
    } else {
      return same_bits<Staged>(simt::widen(same_bits<Half>(bits)));
    }
  }
};

// Brings the chunks of one factor's tile into shared memory.
template <typename Cores, typename Stager>
class ChunkLoader {
 public:
  using Bits = typename Stager::Bits;
  using Staged = typename Stager::Staged;
  static constexpr unsigned kInWord = 16 / sizeof(Staged);
  static constexpr int kDepth = kChunkWords * kInWord;

  GPUBENCH_DEVICE ChunkLoader(const GemmFactor& factor, std::int64_t first, int depth,
                              Stager stager)
      : factor_(factor), first_(first), depth_(depth), stager_(stager) {
    const std::int64_t apart = is_along() ? factor.line_step : factor.depth_step | factor.lines;
    const bool is_aligned =
        apart % kInWord == 0 && reinterpret_cast<std::uintptr_t>(factor.data) % sizeof(Vector) == 0;
    quick_depth_ = is_aligned ? depth / kDepth * kDepth : 0;
    // Lines past the edge repeat the last ones. Their sums are never stored.
    const std::int64_t last = factor.lines - (is_along() ? 1 : kInWord);
#pragma unroll
    for (int i = 0; i < kVectors; ++i) {
      const std::int64_t line = first + line_of(i);
      from_[i] = static_cast<const Bits*>(factor.data) +
                 ((line < last ? line : last) * factor.line_step) + (k_of(i) * factor.depth_step);
    }
  }

  // Starts to load the chunk at that depth. The chunks must be taken in order.
  GPUBENCH_DEVICE void fetch(int k) {
    if (k >= quick_depth_) return;
#pragma unroll
    for (int i = 0; i < kVectors; ++i) {
      coming_[i] = *reinterpret_cast<const Vector*>(from_[i]);
      from_[i] += kDepth * factor_.depth_step;
    }
  }

  GPUBENCH_DEVICE void stage(Word<Staged>* chunk, int k) const {
    if (k >= quick_depth_) {
      stage_one_by_one(chunk, k);
    } else if (is_along()) {
#pragma unroll
      for (int i = 0; i < kVectors; ++i)
        chunk[place_of(line_of(i), k_of(i) / kInWord)] = staged(coming_[i]);
    } else {
#pragma unroll
      for (int i = 0; i < kVectors; ++i) {
#pragma unroll
        for (unsigned j = 0; j < kInWord; ++j)
          element(chunk, line_of(i) + j, k_of(i)) = stager_(coming_[i].get(j));
      }
    }
  }

 private:
  using Vector = Packed<Bits, kInWord>;
  static constexpr int kVectors = Cores::kTile * kChunkWords / Cores::kThreads;

  // Whether a vector lies along one line, or across several.
  [[nodiscard]] GPUBENCH_DEVICE bool is_along() const { return factor_.depth_step == 1; }

  // Across lines, two lanes share a sector of memory, and the rest of the warp spreads over banks.
  [[nodiscard]] GPUBENCH_DEVICE unsigned line_of(int vector) const {
    const unsigned index = simt::thread_in_block() + (vector * Cores::kThreads);
    return is_along() ? index / kChunkWords : ((index / (2 * kDepth) * 2) + (index % 2)) * kInWord;
  }
  [[nodiscard]] GPUBENCH_DEVICE unsigned k_of(int vector) const {
    const unsigned index = simt::thread_in_block() + (vector * Cores::kThreads);
    return is_along() ? index % kChunkWords * kInWord : index / 2 % kDepth;
  }

  static GPUBENCH_DEVICE Staged& element(Word<Staged>* chunk, unsigned line, unsigned k) {
    return reinterpret_cast<Staged*>(chunk + place_of(line, k / kInWord))[k % kInWord];
  }

  [[nodiscard]] GPUBENCH_DEVICE Word<Staged> staged(const Vector& vector) const {
    if constexpr (std::is_same_v<Stager, AsStored<Bits>>) {
      return vector;
    } else {
      Word<Staged> word{};
#pragma unroll
      for (unsigned j = 0; j < kInWord; ++j) word.put(j, stager_(vector.get(j)));
      return word;
    }
  }

  // For the last part of the depth, and for a factor that is not aligned.
  GPUBENCH_DEVICE void stage_one_by_one(Word<Staged>* chunk, int first_k) const {
#pragma unroll 1
    for (unsigned i = simt::thread_in_block(); i < Cores::kTile * kDepth; i += Cores::kThreads) {
      const unsigned line = is_along() ? i / kDepth : i % Cores::kTile;
      const int k = static_cast<int>(is_along() ? i % kDepth : i / Cores::kTile);
      const std::int64_t at =
          ((first_ + line) * factor_.line_step) + ((first_k + k) * factor_.depth_step);
      const bool is_inside = first_ + line < factor_.lines && first_k + k < depth_;
      element(chunk, line, k) =
          is_inside ? stager_(static_cast<const Bits*>(factor_.data)[at]) : Staged{0};
    }
  }

  GemmFactor factor_;
  std::int64_t first_;
  int depth_;
  int quick_depth_;
  Stager stager_;
  const Bits* from_[kVectors];
  Vector coming_[kVectors] = {};
};

// 16 by 16 threads. Each has rows and columns that are 16 apart.
template <typename Number, int kSide>
class FmaCores {
 public:
  using Sum = Number;
  using Staged = std::conditional_t<sizeof(Sum) == 8, std::uint64_t, std::uint32_t>;
  static constexpr int kTile = kSide;
  static constexpr int kThreads = kFmaGemmThreads;

  GPUBENCH_DEVICE void multiply(const Word<Staged>* left, const Word<Staged>* right) {
#pragma unroll 1
    for (unsigned word = 0; word < kChunkWords; ++word) {
      Word<Staged> columns[kEach];
#pragma unroll
      for (int j = 0; j < kEach; ++j) columns[j] = right[place_of(x() + (j * kApart), word)];
#pragma unroll
      for (int i = 0; i < kEach; ++i) {
        const Word<Staged> row = left[place_of(y() + (i * kApart), word)];
#pragma unroll
        for (int j = 0; j < kEach; ++j) add_products(sums_[i][j], row, columns[j]);
      }
    }
  }

  // Gives `put` this thread's row within that slab, column and value of each sum there.
  template <typename Put>
  GPUBENCH_DEVICE void spill(int slab, const Put& put) const {
#pragma unroll
    for (int i = 0; i < kSlabRows / kApart; ++i) {
#pragma unroll
      for (int j = 0; j < kEach; ++j)
        put(y() + (i * kApart), x() + (j * kApart), sums_[(slab * kSlabRows / kApart) + i][j]);
    }
  }

 private:
  static constexpr int kApart = 16;
  static constexpr int kEach = kTile / kApart;

  static GPUBENCH_DEVICE unsigned x() { return simt::thread_in_block() % kApart; }
  static GPUBENCH_DEVICE unsigned y() { return simt::thread_in_block() / kApart; }
  static GPUBENCH_DEVICE void add_products(Sum& sum, const Word<Staged>& row,
                                           const Word<Staged>& column) {
#pragma unroll
    for (unsigned k = 0; k < 16 / sizeof(Sum); ++k)
      sum += same_bits<Sum>(row.get(k)) * same_bits<Sum>(column.get(k));
  }

  Sum sums_[kEach][kEach] = {};
};

template <typename Cores>
union TileMemory {
  Word<typename Cores::Staged> chunks[2][2][Cores::kTile * kChunkWords];
  // Sums pass through it, so that neighbouring threads store neighbouring columns.
  typename Cores::Sum slab[kSlabRows][Cores::kTile];
};

// So that the rows which a warp writes at once meet in no bank.
GPUBENCH_DEVICE unsigned slab_column(unsigned row, unsigned column) {
  return column ^ ((row % 2 * 16) + (row / 2 % 2 * 8) + (row / 4 % 2));
}

struct TilePlace {
  std::int64_t row;
  std::int64_t column;
};

// Tiles are numbered down bands of a few, so that blocks which run together share their lines.
template <int kSide>
GPUBENCH_DEVICE TilePlace place_tile(unsigned tile, std::int64_t rows, std::int64_t columns) {
  constexpr unsigned kBand = 8;
  const auto down = static_cast<unsigned>((rows + kSide - 1) / kSide);
  const auto across = static_cast<unsigned>((columns + kSide - 1) / kSide);
  const unsigned top = tile / across / kBand * kBand;
  const unsigned height = down - top < kBand ? down - top : kBand;
  const unsigned within = tile - (top * across);
  return {std::int64_t{top + (within % height)} * kSide, std::int64_t{within / height} * kSide};
}

// The whole block computes one tile, and calls `store(row, column, sum)` for each element. A row is
// a line of `left`, and a column is one of `right`.
template <typename Cores, typename Stager, typename Store>
GPUBENCH_DEVICE void multiply_tile(const GemmFactor& left, const GemmFactor& right, int depth,
                                   unsigned tile, Stager stager, const Store& store) {
  using Loader = ChunkLoader<Cores, Stager>;
  auto& memory = simt::block_shared<TileMemory<Cores>>();
  const TilePlace place = place_tile<Cores::kTile>(tile, left.lines, right.lines);
  Loader rows(left, place.row, depth, stager);
  Loader columns(right, place.column, depth, stager);
  Cores cores;
  rows.fetch(0);
  columns.fetch(0);
#pragma unroll 1
  for (int k = 0, turn = 0; k < depth; k += Loader::kDepth, turn ^= 1) {
    rows.stage(memory.chunks[turn][0], k);
    columns.stage(memory.chunks[turn][1], k);
    simt::block_barrier();
    rows.fetch(k + Loader::kDepth);
    columns.fetch(k + Loader::kDepth);
    cores.multiply(memory.chunks[turn][0], memory.chunks[turn][1]);
  }

#pragma unroll
  for (int slab = 0; slab < Cores::kTile / kSlabRows; ++slab) {
    const std::int64_t top = place.row + (slab * kSlabRows);
    if (top >= left.lines) break;
    simt::block_barrier();
    cores.spill(slab, [&](unsigned row, unsigned column, typename Cores::Sum sum) {
      memory.slab[row][slab_column(row, column)] = sum;
    });
    simt::block_barrier();
    const unsigned column = simt::thread_in_block() % Cores::kTile;
    if (place.column + column >= right.lines) continue;
#pragma unroll 1
    for (unsigned row = simt::thread_in_block() / Cores::kTile;
         row < kSlabRows && top + row < left.lines; row += Cores::kThreads / Cores::kTile) {
      store(top + row, place.column + column, memory.slab[row][slab_column(row, column)]);
    }
  }
}

}  // namespace gpubench::tiled

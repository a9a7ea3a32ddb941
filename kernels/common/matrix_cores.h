// Cores for tiled_gemm.h that use a GPU's matrix instructions.
//
// A `Unit` is one warp's product of 16 rows by a few columns. A chunk takes it kSteps steps. The
// order of the depth within a chunk does not matter, so long as both factors have the same. A unit
// loads its operands by calling `at(line, word)`. A kernel that stores the rows itself can put
// each four bytes at `place_of_part`, and take them with `load_placed`, which calls `at(word)` and
// reads as little as it can past row `last`.
#pragma once

#include "kernels/common/tiled_gemm.h"

#if defined(__HIP__)
#include "device/simt/amd_matrix.h"
#elif defined(__CUDACC__)
#include "kernels/common/tensor_cores.h"
#endif

namespace gpubench::tiled {

// Lines of a chunk, from a multiple of eight on.
template <typename Staged>
struct Lines {
  const Word<Staged>* first;

  GPUBENCH_DEVICE Word<Staged> operator()(unsigned line, unsigned word) const {
    return first[place_of(line, word)];
  }
};

// Two by two warps. Each has every other 16 rows, and so a part of every slab.
template <typename Unit>
class MatrixCores {
 public:
  using Sum = typename Unit::Sum;
  using Staged = typename Unit::Staged;
  static constexpr int kTile = kLargeGemmTile;
  static constexpr int kThreads = kMatrixGemmWarps * Unit::kLanes;

  GPUBENCH_DEVICE void multiply(const Word<Staged>* left, const Word<Staged>* right) {
#pragma unroll 1
    for (unsigned step = 0; step < Unit::kSteps; ++step) multiply_step(left, right, step);
  }

  template <typename Put>
  GPUBENCH_DEVICE void spill(int slab, const Put& put) const {
#pragma unroll
    for (int j = 0; j < kAcross; ++j) {
#pragma unroll
      for (unsigned i = 0; i < kUnitRows * Unit::kColumns / Unit::kLanes; ++i) {
        put(top() + Unit::row_of(lane(), i), column(j) + Unit::column_of(lane(), i),
            sums_[slab][j][i]);
      }
    }
  }

 private:
  static constexpr int kUnitRows = 16;
  static constexpr int kDown = kTile / kSlabRows;
  static constexpr int kAcross = kTile / 2 / Unit::kColumns;

  static GPUBENCH_DEVICE unsigned lane() { return simt::thread_in_block() % Unit::kLanes; }
  static GPUBENCH_DEVICE unsigned warp() { return simt::thread_in_block() / Unit::kLanes; }
  static GPUBENCH_DEVICE unsigned top() { return warp() / 2 * kUnitRows; }
  static GPUBENCH_DEVICE unsigned column(int j) {
    return ((warp() % 2 * kAcross) + j) * Unit::kColumns;
  }

  GPUBENCH_DEVICE void multiply_step(const Word<Staged>* left, const Word<Staged>* right,
                                     unsigned step) {
    typename Unit::Rows rows[kDown];
#pragma unroll
    for (int i = 0; i < kDown; ++i) {
      rows[i] = Unit::load_rows(Lines<Staged>{left + (((i * kSlabRows) + top()) * kChunkWords)},
                                lane(), step);
    }
#pragma unroll
    for (int j = 0; j < kAcross; ++j) {
      const auto columns =
          Unit::load_columns(Lines<Staged>{right + (column(j) * kChunkWords)}, lane(), step);
#pragma unroll
      for (int i = 0; i < kDown; ++i) Unit::multiply(sums_[i][j], rows[i], columns);
    }
  }

  typename Unit::Sums sums_[kDown][kAcross] = {};
};

#if defined(__CUDACC__) && !defined(__HIP__)

template <typename Cores, typename Bits, typename Number = float>
struct MmaUnit {
  using Staged = Bits;
  using Sum = Number;
  using Sums = Sum[4];
  struct Rows {
    uint4 top;
    uint4 bottom;
  };
  using Columns = uint4;
  static constexpr int kLanes = 32;
  static constexpr int kColumns = 8;
  static constexpr unsigned kSteps = 1;

  template <typename At>
  static GPUBENCH_DEVICE Columns load_columns(const At& at, unsigned lane, unsigned) {
    return same_bits<uint4>(at(lane / 4, lane % 4));
  }
  template <typename At>
  static GPUBENCH_DEVICE Rows load_rows(const At& at, unsigned lane, unsigned) {
    return {load_columns(at, lane, 0), same_bits<uint4>(at((lane / 4) + 8, lane % 4))};
  }
  // The instruction takes rows g and g + 8 from alternate registers, so this order saves moves.
  static GPUBENCH_DEVICE unsigned place_of_part(unsigned row, unsigned part) {
    return (part / 2 % 2 * 128) + (row % 8 * 16) + (part / 4 * 4) + (part % 2 * 2) + (row / 8);
  }
  template <typename At>
  static GPUBENCH_DEVICE Rows load_placed(const At& at, unsigned lane, unsigned, unsigned last) {
    const unsigned word = (min(lane / 4, last) * kChunkWords) + (lane % 4);
    const auto first = same_bits<uint4>(at(word));
    const auto second = same_bits<uint4>(at(word + 32));
    return {{first.x, first.z, second.x, second.z}, {first.y, first.w, second.y, second.w}};
  }
  static GPUBENCH_DEVICE void multiply(Sums& sums, const Rows& rows, Columns columns) {
    multiply_chunk<Cores>(sums, rows.top, rows.bottom, columns);
  }
  static GPUBENCH_DEVICE unsigned row_of(unsigned lane, unsigned i) {
    return (lane / 4) + (i / 2 * 8);
  }
  static GPUBENCH_DEVICE unsigned column_of(unsigned lane, unsigned i) {
    return (lane % 4 * 2) + (i % 2);
  }
};

struct AsTf32 {
  using Bits = std::uint32_t;
  using Staged = std::uint32_t;
  GPUBENCH_DEVICE Staged operator()(Bits bits) const { return Tf32Cores::rounded(bits); }
};

inline constexpr int kMatrixLanes = 32;

using Tf32Unit = MmaUnit<Tf32Cores, std::uint32_t>;
using Int8Unit = MmaUnit<Int8Cores, std::uint8_t, int>;
template <typename Half, int kWarp>
using HalfUnit = MmaUnit<std::conditional_t<std::is_same_v<Half, simt::Fp16>, Fp16Cores, Bf16Cores>,
                         std::uint16_t>;

#else

// AMD's instructions take rows in their plain order.
template <typename Unit>
struct PlainlyPlaced {
  static GPUBENCH_DEVICE unsigned place_of_part(unsigned row, unsigned part) {
    return (row * kChunkWords * 4) + part;
  }
  template <typename At>
  static GPUBENCH_DEVICE auto load_placed(const At& at, unsigned lane, unsigned step,
                                          unsigned last) {
    const auto in_line = [&](unsigned line, unsigned word) {
      return at(((line < last ? line : last) * kChunkWords) + word);
    };
    return Unit::load_rows(in_line, lane, step);
  }
};

template <typename Half>
struct MfmaUnit : PlainlyPlaced<MfmaUnit<Half> > {
  using Staged = std::uint16_t;
  using Sum = float;
  using Sums = simt::MfmaSums;
  using Rows = Word<Staged>;
  using Columns = Rows;
  static constexpr int kLanes = 64;
  static constexpr int kColumns = 16;
  static constexpr unsigned kSteps = 1;

  template <typename At>
  static GPUBENCH_DEVICE Rows load_rows(const At& at, unsigned lane, unsigned) {
    return at(lane % 16, lane / 16);
  }
  template <typename At>
  static GPUBENCH_DEVICE Columns load_columns(const At& at, unsigned lane, unsigned) {
    return load_rows(at, lane, 0);
  }
  static GPUBENCH_DEVICE void multiply(Sums& sums, const Rows& rows, const Columns& columns) {
    using Four = Packed<Staged, 4>;
#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      simt::mfma<Half>(sums, Four{{rows.parts[i], rows.parts[i + 1]}},
                       Four{{columns.parts[i], columns.parts[i + 1]}});
    }
  }
  static GPUBENCH_DEVICE unsigned row_of(unsigned lane, unsigned i) { return (lane / 16 * 4) + i; }
  static GPUBENCH_DEVICE unsigned column_of(unsigned lane, unsigned) { return lane % 16; }
};

template <typename Half>
struct WmmaUnit : PlainlyPlaced<WmmaUnit<Half> > {
  using Staged = std::uint16_t;
  using Sum = float;
  using Sums = simt::WmmaSums;
  struct Rows {
    Word<Staged> first;
    Word<Staged> second;
  };
  using Columns = Rows;
  static constexpr int kLanes = 32;
  static constexpr int kColumns = 16;
  static constexpr unsigned kSteps = 2;

  template <typename At>
  static GPUBENCH_DEVICE Rows load_rows(const At& at, unsigned lane, unsigned step) {
    return {at(lane % 16, 2 * step), at(lane % 16, (2 * step) + 1)};
  }
  template <typename At>
  static GPUBENCH_DEVICE Columns load_columns(const At& at, unsigned lane, unsigned step) {
    return load_rows(at, lane, step);
  }
  static GPUBENCH_DEVICE void multiply(Sums& sums, const Rows& rows, const Columns& columns) {
    simt::wmma<Half>(sums, rows, columns);
  }
  static GPUBENCH_DEVICE unsigned row_of(unsigned lane, unsigned i) {
    return (lane / 16) + (2 * i);
  }
  static GPUBENCH_DEVICE unsigned column_of(unsigned lane, unsigned) { return lane % 16; }
};

#if defined(__HIP__)
inline constexpr int kMatrixLanes = simt::kWaveLanes;
#else
inline constexpr int kMatrixLanes = 64;  // The stand-in has no use for a bound.
#endif

template <typename Half, int kWarp>
using HalfUnit = std::conditional_t<kWarp == 64, MfmaUnit<Half>, WmmaUnit<Half> >;

#endif

// The threads of so many warps, for a kernel's bound.
constexpr int in_warps(int warps) { return warps * kMatrixLanes; }

}  // namespace gpubench::tiled

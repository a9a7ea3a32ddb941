// Cores for tiled_gemm.h that use a GPU's matrix instructions.
//
// A `Unit` is one warp's product of 16 rows by a few columns. A chunk takes it kSteps steps. The
// order of the depth within a chunk does not matter, so long as both factors have the same.
#pragma once

#include "kernels/common/tiled_gemm.h"

#if defined(__HIP__)
#include "device/simt/amd_matrix.h"
#elif defined(__CUDACC__)
#include "kernels/common/tensor_cores.h"
#endif

namespace gpubench::tiled {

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
      rows[i] = Unit::load_rows(left + (((i * kSlabRows) + top()) * kChunkWords), lane(), step);
    }
#pragma unroll
    for (int j = 0; j < kAcross; ++j) {
      const auto columns = Unit::load_columns(right + (column(j) * kChunkWords), lane(), step);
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
  static constexpr int kLanes = 32;
  static constexpr int kColumns = 8;
  static constexpr unsigned kSteps = 1;

  static GPUBENCH_DEVICE uint4 load_columns(const Word<Staged>* lines, unsigned lane, unsigned) {
    return reinterpret_cast<const uint4*>(lines)[place_of(lane / 4, lane % 4)];
  }
  static GPUBENCH_DEVICE Rows load_rows(const Word<Staged>* lines, unsigned lane, unsigned) {
    return {load_columns(lines, lane, 0), load_columns(lines + (8 * kChunkWords), lane, 0)};
  }
  static GPUBENCH_DEVICE void multiply(Sums& sums, const Rows& rows, uint4 columns) {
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

using Tf32MatrixCores = MatrixCores<MmaUnit<Tf32Cores, std::uint32_t>>;
using Int8MatrixCores = MatrixCores<MmaUnit<Int8Cores, std::uint8_t, int>>;
template <typename Half, int kWarp>
using HalfMatrixCores =
    MatrixCores<MmaUnit<std::conditional_t<std::is_same_v<Half, simt::Fp16>, Fp16Cores, Bf16Cores>,
                        std::uint16_t>>;

#else

template <typename Half>
struct MfmaUnit {
  using Staged = std::uint16_t;
  using Sum = float;
  using Sums = simt::MfmaSums;
  using Rows = Word<Staged>;
  static constexpr int kLanes = 64;
  static constexpr int kColumns = 16;
  static constexpr unsigned kSteps = 1;

  static GPUBENCH_DEVICE Rows load_rows(const Word<Staged>* lines, unsigned lane, unsigned) {
    return lines[place_of(lane % 16, lane / 16)];
  }
  static GPUBENCH_DEVICE Rows load_columns(const Word<Staged>* lines, unsigned lane, unsigned) {
    return load_rows(lines, lane, 0);
  }
  static GPUBENCH_DEVICE void multiply(Sums& sums, const Rows& rows, const Rows& columns) {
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
struct WmmaUnit {
  using Staged = std::uint16_t;
  using Sum = float;
  using Sums = simt::WmmaSums;
  struct Rows {
    Word<Staged> first;
    Word<Staged> second;
  };
  static constexpr int kLanes = 32;
  static constexpr int kColumns = 16;
  static constexpr unsigned kSteps = 2;

  static GPUBENCH_DEVICE Rows load_rows(const Word<Staged>* lines, unsigned lane, unsigned step) {
    return {lines[place_of(lane % 16, 2 * step)], lines[place_of(lane % 16, (2 * step) + 1)]};
  }
  static GPUBENCH_DEVICE Rows load_columns(const Word<Staged>* lines, unsigned lane,
                                           unsigned step) {
    return load_rows(lines, lane, step);
  }
  static GPUBENCH_DEVICE void multiply(Sums& sums, const Rows& rows, const Rows& columns) {
    simt::wmma<Half>(sums, rows, columns);
  }
  static GPUBENCH_DEVICE unsigned row_of(unsigned lane, unsigned i) {
    return (lane / 16) + (2 * i);
  }
  static GPUBENCH_DEVICE unsigned column_of(unsigned lane, unsigned) { return lane % 16; }
};

template <typename Half, int kWarp>
using HalfMatrixCores =
    MatrixCores<std::conditional_t<kWarp == 64, MfmaUnit<Half>, WmmaUnit<Half>>>;

#endif

}  // namespace gpubench::tiled

// AMD's matrix instructions on the host. Which lane holds what follows the formulas of AMD's matrix
// instruction calculator for v_mfma_f32_16x16x16_f16 and, at 32 lanes, v_wmma_f32_16x16x16_f16.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "grid.h"

namespace gpubench::simt {

using MfmaSums = std::array<float, 4>;
using WmmaSums = std::array<float, 8>;

template <typename Half>
float quarter_of(std::uint64_t word, unsigned index) {
  return static_cast<float>(std::bit_cast<Half>(static_cast<std::uint16_t>(word >> (16 * index))));
}

// CDNA 2 takes a subnormal one for zero.
template <typename Half>
float mfma_factor(std::uint64_t word, unsigned index) {
  const float value = quarter_of<Half>(word, index);
  const float least_normal = std::is_same_v<Half, Fp16> ? 0x1p-14F : 0x1p-126F;
  return standin::running.mfma_flushes_subnormals && std::abs(value) < least_normal ? 0 : value;
}

template <typename Half, typename Factor>
void mfma(MfmaSums& sums, Factor left, Factor right) {
  const auto a = standin::exchange(std::bit_cast<std::uint64_t>(left)).values;
  const auto b = standin::exchange(std::bit_cast<std::uint64_t>(right)).values;
  const unsigned lane = standin::running.thread % 64;
  for (unsigned place = 0; place < sums.size(); ++place) {
    const unsigned i = (lane / 16 * 4) + place;
    for (unsigned k = 0; k < 16; ++k) {
      sums[place] += mfma_factor<Half>(a[(k / 4 * 16) + i], k % 4) *
                     mfma_factor<Half>(b[(k / 4 * 16) + (lane % 16)], k % 4);
    }
  }
}

template <typename Half, typename Factor>
void wmma(WmmaSums& sums, Factor left, Factor right) {
  using Words = std::array<std::uint64_t, 4>;
  const unsigned lane = standin::running.thread % 32;
  for (unsigned word = 0; word < 4; ++word) {
    const auto a = standin::exchange(std::bit_cast<Words>(left)[word]).values;
    const auto b = standin::exchange(std::bit_cast<Words>(right)[word]).values;
    const bool is_repeated = a[lane] == a[lane ^ 16U] && b[lane] == b[lane ^ 16U];
    for (unsigned place = 0; place < sums.size(); ++place) {
      const unsigned i = (2 * place) + (lane / 16);
      for (unsigned k = 0; k < 4; ++k) {
        sums[place] +=
            is_repeated ? quarter_of<Half>(a[i], k) * quarter_of<Half>(b[lane % 16], k) : NAN;
      }
    }
  }
}

}  // namespace gpubench::simt

// AMD's products of 16 x 16 tiles of 16-bit floats, to a depth of 16, with sums in fp32. `Half` is
// Fp16 or Bf16. Every lane must take part. Where the target lacks the instruction, they trap.
//
//   mfma, on CDNA 2 and later. Lane 16g + i has elements 4g to 4g + 3 of line i of each factor, and
//   the sums of rows 4g to 4g + 3 in column i.
//   wmma, on RDNA 3. Lanes i and 16 + i both have all of line i of each factor. Lane 16g + i has
//   the sums of rows g, g + 2, ... g + 14 in column i.
#pragma once

#include <cstdint>
#include <type_traits>

#include "device/simt.h"

namespace gpubench::simt {

template <typename T, int kCount>
using Lanes = T __attribute__((ext_vector_type(kCount)));
using MfmaSums = Lanes<float, 4>;
using WmmaSums = Lanes<float, 8>;

template <typename Half, typename Factor>
GPUBENCH_DEVICE void mfma([[maybe_unused]] MfmaSums& sums, [[maybe_unused]] Factor left,
                          [[maybe_unused]] Factor right) {
#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
  if constexpr (std::is_same_v<Half, Fp16>) {
    using Four = Lanes<_Float16, 4>;
    sums = __builtin_amdgcn_mfma_f32_16x16x16f16(__builtin_bit_cast(Four, left),
                                                 __builtin_bit_cast(Four, right), sums, 0, 0, 0);
  } else {
    using Four = Lanes<short, 4>;
    sums = __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(
        __builtin_bit_cast(Four, left), __builtin_bit_cast(Four, right), sums, 0, 0, 0);
  }
#else
  __builtin_trap();
#endif
}

template <typename Half, typename Factor>
GPUBENCH_DEVICE void wmma([[maybe_unused]] WmmaSums& sums, [[maybe_unused]] Factor left,
                          [[maybe_unused]] Factor right) {
#if defined(__GFX11__)
  if constexpr (std::is_same_v<Half, Fp16>) {
    using Line = Lanes<_Float16, 16>;
    sums = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(__builtin_bit_cast(Line, left),
                                                      __builtin_bit_cast(Line, right), sums);
  } else {
    using Line = Lanes<short, 16>;
    sums = __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(__builtin_bit_cast(Line, left),
                                                       __builtin_bit_cast(Line, right), sums);
  }
#else
  __builtin_trap();
#endif
}

}  // namespace gpubench::simt

// NVIDIA's product of a 16 x 8 tile, for operands that each lane loads as 16-byte words.
//
// Lane 4g + t holds word t of a 64-byte chunk of rows g and g + 8 of the left operand, and of row g
// of the right one. The instruction expects the depth in another order, but a sum does not mind an
// order that both operands share. The lane's four sums are of left rows g, g, g + 8, g + 8 and
// right rows 2t, 2t + 1, 2t, 2t + 1.
//
// Where the target lacks an instruction these trap. DeviceInfo::tensor_core_dtypes leaves those
// out.
#pragma once

#include "device/simt.h"

namespace gpubench {

using TileSums = float[4];

#define GPUBENCH_MMA(shape_and_types)                                        \
  asm("mma.sync.aligned." shape_and_types                                    \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
      : "r"(top.x), "r"(bottom.x), "r"(top.y), "r"(bottom.y), "r"(right.x), "r"(right.y))

struct Fp16Cores {
  static GPUBENCH_DEVICE void half(TileSums& sums, uint2 top, uint2 bottom, uint2 right) {
#if __CUDA_ARCH__ >= 800
    GPUBENCH_MMA("m16n8k16.row.col.f32.f16.f16");
#else
    quarter(sums, top.x, bottom.x, right.x);
    quarter(sums, top.y, bottom.y, right.y);
#endif
  }
  static GPUBENCH_DEVICE void quarter(TileSums& sums, unsigned top, unsigned bottom,
                                      unsigned right) {
#if __CUDA_ARCH__ >= 750
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(top), "r"(bottom), "r"(right));
#else
    __trap();
#endif
  }
};

struct Bf16Cores {
  static GPUBENCH_DEVICE void half(TileSums& sums, uint2 top, uint2 bottom, uint2 right) {
#if __CUDA_ARCH__ >= 800
    GPUBENCH_MMA("m16n8k16.row.col.f32.bf16.bf16");
#else
    __trap();
#endif
  }
};

struct Tf32Cores {
  // The cores would truncate an operand that is not rounded first.
  static GPUBENCH_DEVICE unsigned rounded(unsigned bits) {
#if __CUDA_ARCH__ >= 800
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
#endif
    return bits;
  }
  static GPUBENCH_DEVICE void half(TileSums& sums, uint2 top, uint2 bottom, uint2 right) {
#if __CUDA_ARCH__ >= 800
    GPUBENCH_MMA("m16n8k8.row.col.f32.tf32.tf32");
#else
    __trap();
#endif
  }
};

#undef GPUBENCH_MMA

struct Int8Cores {
  static GPUBENCH_DEVICE void half(int (&sums)[4], uint2 top, uint2 bottom, uint2 right) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(top.x), "r"(bottom.x), "r"(top.y), "r"(bottom.y), "r"(right.x), "r"(right.y));
#else
    __trap();
#endif
  }
};

template <typename Cores, typename Sums>
GPUBENCH_DEVICE void multiply_chunk(Sums& sums, uint4 top, uint4 bottom, uint4 right) {
  Cores::half(sums, {top.x, top.y}, {bottom.x, bottom.y}, {right.x, right.y});
  Cores::half(sums, {top.z, top.w}, {bottom.z, bottom.w}, {right.z, right.w});
}

}  // namespace gpubench

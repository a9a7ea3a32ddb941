// What the host and the GPU kernels agree on.
#pragma once

#include <cstdint>

#include "device/kernel_image.h"
#include "kernels/common/tiled_gemm_args.h"

namespace gpubench {

const KernelImage& gemm_image();
const KernelImage& gemm_matrix_image();
const KernelImage& gemm_tensor_image();

namespace gemm {

enum class Output : std::uint8_t { as_summed, fp16, bf16 };

template <typename Sum>
struct GemmArgs {
  GemmFactor a;
  GemmFactor b;
  const void* c;
  void* d;
  std::int64_t a_batch_bytes;
  std::int64_t b_batch_bytes;
  std::int64_t ldc;
  Sum alpha;
  Sum beta;
  int depth;
  unsigned tiles;  // Of one product.
  // An fp8 value is multiplied as the fp16 whose bits are its own, shifted this far. That is the
  // value over some power of two, which the host has put into alpha.
  unsigned fp8_shift;
  Output output;
};

// Adds one to `differences` for each thread that finds any.
struct CompareArgs {
  const void* found;
  const void* expected;
  std::int64_t words;  // Of 16 bytes.
  std::uint64_t* differences;
};

}  // namespace gemm
}  // namespace gpubench

// The kernels that every GPU runs: the product by plain multiply-adds, and a soak's comparison.
#include "kernels/gemm/simt_parts.h"

namespace gpubench::gemm {

struct Int8AsInt32 {
  using Bits = std::uint8_t;
  using Staged = std::uint32_t;
  GPUBENCH_DEVICE Staged operator()(Bits bits) const {
    return static_cast<Staged>(std::int32_t{static_cast<std::int8_t>(bits)});
  }
};

struct Fp8AsFloat {
  using Bits = std::uint8_t;
  using Staged = std::uint32_t;
  Fp8AsFp16 first;
  GPUBENCH_DEVICE Staged operator()(Bits bits) const {
    return tiled::AsFloat<simt::Fp16>{}(first(bits));
  }
};

using FloatCores = tiled::FmaCores<float, kLargeGemmTile>;

GPUBENCH_DEVICE void multiply_fp8(const GemmArgs<float>& args) {
  multiply<FloatCores>(args, Fp8AsFloat{{args.fp8_shift}});
}

GPUBENCH_DEVICE void compare(const CompareArgs& args) {
  using Word = tiled::Word<std::uint64_t>;
  std::uint64_t different = 0;
  for (std::int64_t i = simt::thread_index(); i < args.words; i += simt::thread_count()) {
    const Word found = static_cast<const Word*>(args.found)[i];
    const Word expected = static_cast<const Word*>(args.expected)[i];
    different |= (found.get(0) ^ expected.get(0)) | (found.get(1) ^ expected.get(1));
  }
  if (different != 0) simt::atomic_add(args.differences, 1);
}

GPUBENCH_BOUNDED_KERNEL(
    gemm_fp64, kFmaGemmThreads, GemmArgs<double>,
    multiply<tiled::FmaCores<double, kSmallGemmTile>, tiled::AsStored<std::uint64_t>>)
GPUBENCH_BOUNDED_KERNEL(gemm_fp32, kFmaGemmThreads, GemmArgs<float>,
                        multiply<FloatCores, tiled::AsStored<std::uint32_t>>)
GPUBENCH_BOUNDED_KERNEL(gemm_fp16, kFmaGemmThreads, GemmArgs<float>,
                        multiply<FloatCores, tiled::AsFloat<simt::Fp16>>)
GPUBENCH_BOUNDED_KERNEL(gemm_bf16, kFmaGemmThreads, GemmArgs<float>,
                        multiply<FloatCores, tiled::AsFloat<simt::Bf16>>)
GPUBENCH_BOUNDED_KERNEL(gemm_fp8, kFmaGemmThreads, GemmArgs<float>, multiply_fp8)
GPUBENCH_BOUNDED_KERNEL(gemm_int8, kFmaGemmThreads, GemmArgs<int>,
                        multiply<tiled::FmaCores<int, kSmallGemmTile>, Int8AsInt32>)
GPUBENCH_KERNEL(gemm_compare, CompareArgs, compare)

}  // namespace gpubench::gemm

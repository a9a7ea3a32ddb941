// The product of 16-bit and 8-bit floats, on NVIDIA's tensor cores and AMD's matrix cores.
#include "kernels/common/matrix_cores.h"
#include "kernels/gemm/simt_parts.h"

namespace gpubench::gemm {

template <typename Half, int kWarp>
GPUBENCH_DEVICE void multiply_halves(const GemmArgs<float>& args) {
  multiply<tiled::MatrixCores<tiled::HalfUnit<Half, kWarp>>, tiled::AsStored<std::uint16_t>>(args);
}

template <int kWarp>
GPUBENCH_DEVICE void multiply_fp8_as_halves(const GemmArgs<float>& args) {
  multiply<tiled::MatrixCores<tiled::HalfUnit<simt::Fp16, kWarp>>>(args, Fp8AsFp16{args.fp8_shift});
}

GPUBENCH_BOUNDED_KERNEL(gemm_matrix_fp16, tiled::in_warps(kMatrixGemmWarps), GemmArgs<float>,
                        multiply_halves<simt::Fp16, kWarp>)
GPUBENCH_BOUNDED_KERNEL(gemm_matrix_bf16, tiled::in_warps(kMatrixGemmWarps), GemmArgs<float>,
                        multiply_halves<simt::Bf16, kWarp>)
GPUBENCH_BOUNDED_KERNEL(gemm_matrix_fp8, tiled::in_warps(kMatrixGemmWarps), GemmArgs<float>,
                        multiply_fp8_as_halves<kWarp>)

}  // namespace gpubench::gemm

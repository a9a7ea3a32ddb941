// The dtypes for which we use only NVIDIA's matrix instructions.
#include "kernels/common/matrix_cores.h"
#include "kernels/gemm/simt_parts.h"

namespace gpubench::gemm {

GPUBENCH_BOUNDED_KERNEL(
    gemm_matrix_tf32, tiled::in_warps(kMatrixGemmWarps), GemmArgs<float>,
    multiply<tiled::MatrixCores<tiled::Tf32Unit>, tiled::AsStored<std::uint32_t>>)
GPUBENCH_BOUNDED_KERNEL(
    gemm_matrix_int8, tiled::in_warps(kMatrixGemmWarps), GemmArgs<int>,
    multiply<tiled::MatrixCores<tiled::Int8Unit>, tiled::AsStored<std::uint8_t>>)

}  // namespace gpubench::gemm

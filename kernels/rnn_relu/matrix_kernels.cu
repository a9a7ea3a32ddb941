// The projection and both persistent kernels in 16 bits, on NVIDIA's tensor cores and AMD's matrix
// cores.
#include "kernels/rnn_relu/matrix_products.h"

namespace gpubench::rnn_relu {

GPUBENCH_BOUNDED_KERNEL(rnn_matrix_project_fp16, in_warps(kMatrixGemmWarps), ProjectArgs,
                        Halves<simt::Fp16, kWarp>::project)
GPUBENCH_BOUNDED_KERNEL(rnn_matrix_grid_fp16, kGridThreads, GridArgs,
                        recur_in_grid<MatrixGridProduct<Halves<simt::Fp16, kWarp>>>)
GPUBENCH_BOUNDED_KERNEL(rnn_matrix_block_fp16_x1, in_warps(4), BlockArgs,
                        in_narrow_block<Halves<simt::Fp16, kWarp>, 1>)
GPUBENCH_BOUNDED_KERNEL(rnn_matrix_block_fp16_x2, in_warps(8), BlockArgs,
                        in_narrow_block<Halves<simt::Fp16, kWarp>, 2>)
GPUBENCH_BOUNDED_KERNEL(rnn_matrix_block_fp16_x4, in_warps(16), BlockArgs,
                        in_narrow_block<Halves<simt::Fp16, kWarp>, 4>)
GPUBENCH_BOUNDED_KERNEL(rnn_matrix_block_fp16_wide, in_warps(kWideWarps), BlockArgs,
                        in_wide_block<Halves<simt::Fp16, kWarp>>)

GPUBENCH_BOUNDED_KERNEL(rnn_matrix_project_bf16, in_warps(kMatrixGemmWarps), ProjectArgs,
                        Halves<simt::Bf16, kWarp>::project)
GPUBENCH_BOUNDED_KERNEL(rnn_matrix_grid_bf16, kGridThreads, GridArgs,
                        recur_in_grid<MatrixGridProduct<Halves<simt::Bf16, kWarp>>>)
GPUBENCH_BOUNDED_KERNEL(rnn_matrix_block_bf16_x1, in_warps(4), BlockArgs,
                        in_narrow_block<Halves<simt::Bf16, kWarp>, 1>)
GPUBENCH_BOUNDED_KERNEL(rnn_matrix_block_bf16_x2, in_warps(8), BlockArgs,
                        in_narrow_block<Halves<simt::Bf16, kWarp>, 2>)
GPUBENCH_BOUNDED_KERNEL(rnn_matrix_block_bf16_x4, in_warps(16), BlockArgs,
                        in_narrow_block<Halves<simt::Bf16, kWarp>, 4>)
GPUBENCH_BOUNDED_KERNEL(rnn_matrix_block_bf16_wide, in_warps(kWideWarps), BlockArgs,
                        in_wide_block<Halves<simt::Bf16, kWarp>>)

}  // namespace gpubench::rnn_relu

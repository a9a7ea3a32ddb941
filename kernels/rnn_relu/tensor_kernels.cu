// The projection and both persistent kernels in tf32, which only NVIDIA's tensor cores have.
#include "kernels/rnn_relu/matrix_products.h"

namespace gpubench::rnn_relu {

using Tf32 = Matrices<float, tiled::Tf32Unit, tiled::AsTf32>;

GPUBENCH_BOUNDED_KERNEL(rnn_matrix_project_tf32, in_warps(kMatrixGemmWarps), ProjectArgs,
                        Tf32::project)
GPUBENCH_BOUNDED_KERNEL(rnn_matrix_grid_tf32, kGridThreads, GridArgs,
                        recur_in_grid<MatrixGridProduct<Tf32>>)
GPUBENCH_BOUNDED_KERNEL(rnn_matrix_block_tf32_x1, in_warps(2), BlockArgs, in_narrow_block<Tf32, 1>)
GPUBENCH_BOUNDED_KERNEL(rnn_matrix_block_tf32_x2, in_warps(4), BlockArgs, in_narrow_block<Tf32, 2>)
GPUBENCH_BOUNDED_KERNEL(rnn_matrix_block_tf32_x4, in_warps(8), BlockArgs, in_narrow_block<Tf32, 4>)
GPUBENCH_BOUNDED_KERNEL(rnn_matrix_block_tf32_x8, in_warps(16), BlockArgs, in_narrow_block<Tf32, 8>)
GPUBENCH_BOUNDED_KERNEL(rnn_matrix_block_tf32_wide, in_warps(kWideWarps), BlockArgs,
                        in_wide_block<Tf32>)

}  // namespace gpubench::rnn_relu

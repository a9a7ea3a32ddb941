#include <cublasLt.h>

#include "kernels/gemm/lt_abi.h"
#include "lt.h"

// The imitation does not act on these, so they are compared here.
static_assert(gpubench::gemm::kLtReductionSchemes == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK);
static_assert(gpubench::gemm::kLtReduceInSumType == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
static_assert(gpubench::gemm::kLtAlgorithmId == CUBLASLT_ALGO_CONFIG_ID);
static_assert(gpubench::gemm::kLtTileId == CUBLASLT_ALGO_CONFIG_TILE_ID);
static_assert(gpubench::gemm::kCublasLt.out_of_memory == CUBLAS_STATUS_ALLOC_FAILED);
static_assert(gpubench::gemm::kCublasLt.sum_in_fp32 == CUBLAS_COMPUTE_32F);
static_assert(gpubench::gemm::kCublasLt.sum_in_tf32 == CUBLAS_COMPUTE_32F_FAST_TF32);

const standin::LtNumbers& standin::lt_numbers() {
  static const LtNumbers kNumbers{
      .invalid_value = CUBLAS_STATUS_INVALID_VALUE,
      .not_supported = CUBLAS_STATUS_NOT_SUPPORTED,
      .no_transpose = CUBLAS_OP_N,
      .transpose = CUBLAS_OP_T,
      .transpose_a = CUBLASLT_MATMUL_DESC_TRANSA,
      .transpose_b = CUBLASLT_MATMUL_DESC_TRANSB,
      .batch_count = CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
      .batch_step = CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
      .most_workspace = CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
      .types = {{CUDA_R_64F, kFp64},
                {CUDA_R_32F, kFp32},
                {CUDA_R_16F, kFp16},
                {CUDA_R_16BF, kBf16},
                {CUDA_R_8F_E4M3, {1, 4}},
                {CUDA_R_8F_E5M2, {1, 5}},
                {CUDA_R_8I, {1}},
                {CUDA_R_32I, {4}}},
      .scale_of_compute_type = {{CUBLAS_COMPUTE_32F, CUDA_R_32F},
                                {CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F},
                                {CUBLAS_COMPUTE_64F, CUDA_R_64F},
                                {CUBLAS_COMPUTE_32I, CUDA_R_32I}},
      .suggestion_bytes = sizeof(cublasLtMatmulHeuristicResult_t),
      .workspace_offset = offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize),
      .status_offset = offsetof(cublasLtMatmulHeuristicResult_t, state)};
  return kNumbers;
}

extern "C" {

std::size_t cublasLtGetVersion() { return 130'102; }

cublasStatus_t cublasLtGetProperty(libraryPropertyType type, int* value) {
  *value = type == MAJOR_VERSION ? 13 : static_cast<int>(type);
  return CUBLAS_STATUS_SUCCESS;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t* algo,
                                                    cublasLtMatmulAlgoConfigAttributes_t /*attr*/,
                                                    void* buf, std::size_t bytes,
                                                    std::size_t* written) {
  if (bytes != sizeof(int)) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(buf, algo, *written = bytes);
  return CUBLAS_STATUS_SUCCESS;
}

}  // extern "C"

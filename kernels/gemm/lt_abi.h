// What is used of cublasLt.h and hipblaslt.h, declared here so that building needs neither. The two
// have the same functions, with other numbers. A test compares NVIDIA's with its header.
#pragma once

#include <cstddef>

#include "core/dtype.h"

namespace gpubench::gemm {

struct LtDialect {
  const char* prefix;  // Of its functions.
  int no_transpose;    // The next number transposes.
  int transpose_a;     // An attribute of the product. The next is B's.
  int batch_count;     // An attribute of a matrix. The next is the step between products.
  int sum_in_fp32;
  int sum_in_tf32;
  int sum_in_fp64;
  int sum_in_int32;
  int out_of_memory;
  // Of one suggestion of the heuristic, which starts with its algorithm. Its status follows the
  // size of its workspace.
  std::size_t suggestion_bytes;
  std::size_t workspace_offset;
  std::size_t most_workspace_bytes;  // As the makers' own benchmarks allow.
};

inline constexpr LtDialect kCublasLt{"cublasLt", 0, 3, 5, 68, 77, 70, 72, 3, 96, 64, 32U << 20U};
inline constexpr LtDialect kHipblasLt{"hipblasLt", 111, 0, 0, 2, 6, 7, 9, 2, 56, 24, 128U << 20U};

// Attributes of a preference. The second, and what follows it, are only NVIDIA's.
inline constexpr int kLtMostWorkspace = 1;
inline constexpr int kLtReductionSchemes = 3;
inline constexpr unsigned kLtReduceInSumType = 2;
// Attributes of an algorithm.
inline constexpr int kLtAlgorithmId = 0;
inline constexpr int kLtTileId = 1;

// cudaDataType and hipDataType agree.
constexpr int lt_type_of(Dtype dtype) {
  switch (dtype) {
    case Dtype::fp64:
      return 1;
    case Dtype::fp16:
      return 2;
    case Dtype::int8:
      return 3;
    case Dtype::int32:
      return 10;
    case Dtype::bf16:
      return 14;
    case Dtype::fp8_e4m3:
      return 28;
    case Dtype::fp8_e5m2:
      return 29;
    case Dtype::fp8_e4m3fnuz:
      return 1000;
    case Dtype::fp8_e5m2fnuz:
      return 1001;
    default:
      return 0;
  }
}

}  // namespace gpubench::gemm

// From hipblaslt.h, hipblas-common.h and HIP's library_types.h, which the tests do not have.
#include "lt.h"

const standin::LtNumbers& standin::lt_numbers() {
  static const LtNumbers kNumbers{.invalid_value = 3,
                                  .not_supported = 7,
                                  .no_transpose = 111,
                                  .transpose = 112,
                                  .transpose_a = 0,
                                  .transpose_b = 1,
                                  .batch_count = 0,
                                  .batch_step = 1,
                                  .most_workspace = 1,
                                  .types = {{0, kFp32},
                                            {1, kFp64},
                                            {2, kFp16},
                                            {3, {1}},
                                            {10, {4}},
                                            {14, kBf16},
                                            {1000, {1, 4, 1}},
                                            {1001, {1, 5, 1}}},
                                  .scale_of_compute_type = {{2, 0}, {6, 0}, {7, 1}, {9, 10}},
                                  .suggestion_bytes = 56,
                                  .workspace_offset = 24,
                                  .status_offset = 32};
  return kNumbers;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int hipblasLtGetVersion(void* handle, int* version) {
  *version = 100'102;
  return handle != nullptr ? 0 : 1;
}

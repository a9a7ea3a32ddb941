// D = alpha op(A) op(B) + beta C. All are column-major, as in BLAS, and D is m by n.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/dtype.h"
#include "model/params.h"

namespace gpubench::gemm {

// A or B, as lines that run along k. Steps count elements.
struct Factor {
  std::int64_t lines;  // m for A, and n for B.
  std::int64_t depth;
  bool is_along;  // Each line is a column, and so lies in one piece.
  std::int64_t leading;
  std::int64_t batch_step;

  [[nodiscard]] std::int64_t rows() const { return is_along ? depth : lines; }
  [[nodiscard]] std::int64_t columns() const { return is_along ? lines : depth; }
  [[nodiscard]] std::int64_t line_step() const { return is_along ? leading : 1; }
  [[nodiscard]] std::int64_t depth_step() const { return is_along ? 1 : leading; }
  [[nodiscard]] std::int64_t at(std::int64_t product, std::int64_t line, std::int64_t k) const {
    return (product * batch_step) + (line * line_step()) + (k * depth_step());
  }
};

struct Problem {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  std::int64_t batch;
  Factor a;
  Factor b;
  std::int64_t ldc;  // Of D too.
  double alpha;
  double beta;
  Dtype dtype;
  Dtype out_dtype;

  // Of resolved parameters.
  static Problem from(const Params& params);

  // Sizes are doubles, in which no product of parameters overflows.
  [[nodiscard]] double outputs() const;
  [[nodiscard]] double bytes_of(const Factor& factor) const;
  [[nodiscard]] double bytes_of_d() const;
  [[nodiscard]] double bytes_of_c() const { return beta == 0 ? 0 : bytes_of_d(); }
  [[nodiscard]] double bytes() const {
    return bytes_of(a) + bytes_of(b) + bytes_of_c() + bytes_of_d();
  }
  // How many sets of the matrices it takes to cover that many bytes.
  [[nodiscard]] double copies_for(double rotated_bytes) const;

  [[nodiscard]] std::int64_t output_at(std::int64_t product, std::int64_t row,
                                       std::int64_t column) const {
    return (((product * n) + column) * ldc) + row;
  }
  [[nodiscard]] Dtype sum_dtype() const;
};

// Where one launch's matrices are on the device. Without a beta, C is D and is not read.
struct Operands {
  std::byte* a;
  std::byte* b;
  std::byte* c;
  std::byte* d;

  bool operator==(const Operands&) const = default;
};

}  // namespace gpubench::gemm

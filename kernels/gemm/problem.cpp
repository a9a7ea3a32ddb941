#include "kernels/gemm/problem.h"

#include <algorithm>
#include <cmath>

namespace gpubench::gemm {
namespace {

double as_real(std::integral auto count) { return static_cast<double>(count); }

}  // namespace

Problem Problem::from(const Params& params) {
  const std::int64_t m = params.integer("m");
  const std::int64_t n = params.integer("n");
  const std::int64_t k = params.integer("k");
  const std::int64_t batch = params.integer("batch");
  const std::string& layout = params.text("layout");
  const auto factor = [&](std::int64_t lines, bool is_along, const char* leading,
                          const char* stride) {
    Factor made{lines, k, is_along};
    made.leading = params.has(leading) ? params.integer(leading) : made.rows();
    made.batch_step = params.has(stride) ? params.integer(stride) : made.leading * made.columns();
    return made;
  };
  return {.m = m,
          .n = n,
          .k = k,
          .batch = batch,
          .a = factor(m, layout[0] == 't', "lda", "stride_a"),
          .b = factor(n, layout[1] == 'n', "ldb", "stride_b"),
          .ldc = params.has("ldc") ? params.integer("ldc") : m,
          .alpha = params.real("alpha"),
          .beta = params.real("beta"),
          .dtype = params.choice<Dtype>("dtype"),
          .out_dtype = params.choice<Dtype>("out_dtype")};
}

double Problem::outputs() const { return as_real(batch) * as_real(m) * as_real(n); }

double Problem::bytes_of(const Factor& factor) const {
  return ((as_real(batch - 1) * as_real(factor.batch_step)) +
          as_real(factor.leading * factor.columns())) *
         as_real(size_of(dtype));
}

double Problem::bytes_of_d() const {
  return as_real(batch) * as_real(n * ldc) * as_real(size_of(out_dtype));
}

double Problem::copies_for(double rotated_bytes) const {
  constexpr double kLeastSet = 1024;  // Each matrix is aligned, and so takes some room.
  return std::max(1.0, std::ceil(rotated_bytes / std::max(bytes(), kLeastSet)));
}

Dtype Problem::sum_dtype() const {
  if (dtype == Dtype::int8) return Dtype::int32;
  return dtype == Dtype::fp64 ? Dtype::fp64 : Dtype::fp32;
}

}  // namespace gpubench::gemm

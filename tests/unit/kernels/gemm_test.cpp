#include <cmath>

#include "core/element.h"
#include "kernels/gemm/reference.h"
#include "workload_fixture.h"

namespace gpubench::test {
namespace {

using Gemm = OnEachDevice;

TEST_P(Gemm, CrossesTheEdgesOfItsTilesInEveryLayout) {
  const bool is_small = device->info().runs_simt;  // The stand-in interprets them.
  for (const char* dtype : {"fp32", "bf16", "fp64", "int8", "fp8_e5m2"}) {
    if (is_small && dtype != std::string_view("fp32")) continue;
    for (const char* layout : {"nt", "tn"}) {
      const Params params = resolved(gemm::workload(),
                                     {{"m", is_small ? 132 : 261},
                                      {"n", is_small ? 8 : 53},
                                      {"k", is_small ? 36 : 523},
                                      {"layout", layout},
                                      {"dtype", dtype},
                                      {"beta", 2.0},
                                      {"threads", 2},
                                      {"impl", "builtin"}},
                                     device->info());
      EXPECT_NO_THROW(gemm::workload().prepare(params, *device, *stream)->verify())
          << describe(params);
    }
  }
}

GPUBENCH_TEST_ON_EACH_DEVICE(Gemm);

// With no budget, its segments are as long as those of the largest product.
class GemmCheck : public testing::Test {
 protected:
  void multiply(const char* dtype, gemm::Pattern pattern) {
    problem = gemm::Problem::from(resolved(
        gemm::workload(),
        {{"m", 300}, {"n", 40}, {"k", 900}, {"ldc", 301}, {"dtype", dtype}, {"impl", "builtin"}},
        cpu_info()));
    reference = std::make_unique<gemm::Reference>(problem, make_inputs(problem, pattern),
                                                  gemm::Leeway{}, 1);
    const gemm::Elements a(problem.dtype, reference->inputs().a);
    const gemm::Elements b(problem.dtype, reference->inputs().b);
    d.assign(static_cast<std::size_t>(problem.bytes_of_d()), std::byte{kPoison});
    for (std::int64_t column = 0; column < problem.n; ++column) {
      for (std::int64_t row = 0; row < problem.m; ++row) {
        double sum = 0;
        for (std::int64_t k = 0; k < problem.k; ++k)
          sum += a[problem.a.at(0, row, k)] * b[problem.b.at(0, column, k)];
        store_element(problem.out_dtype, sum, at(row, column));
      }
    }
    unseen = reference->check(d);
  }

  std::byte* at(std::int64_t row, std::int64_t column) {
    return &d[problem.output_at(0, row, column) * size_of(problem.out_dtype)];
  }
  void add(std::int64_t row, std::int64_t column, double error) {
    store_element(problem.out_dtype, load_element(problem.out_dtype, at(row, column)) + error,
                  at(row, column));
  }
  void expect_rejected(const std::string& words) {
    EXPECT_THAT([&] { reference->check(d); },
                testing::ThrowsMessage<CaseFailure>(testing::HasSubstr(words)));
  }

  static constexpr double kTypical = 30;  // The root of k.
  gemm::Problem problem{};
  std::unique_ptr<gemm::Reference> reference;
  std::vector<std::byte> d;
  double unseen = 0;
};

TEST_F(GemmCheck, FindsAnyElementThatIsAsWrongAsItSays) {
  for (const auto& [dtype, most] : {std::pair("fp32", 0.005), std::pair("bf16", 0.7)}) {
    multiply(dtype, gemm::Pattern::normal);
    EXPECT_LT(unseen, most);
    const std::vector<std::byte> right = d;
    Random random(7);
    for (int i = 0; i < 30; ++i, d = right) {
      const auto row = static_cast<std::int64_t>(random.below(300));
      const auto column = static_cast<std::int64_t>(random.below(40));
      add(row, column, 1.3 * unseen * kTypical);
      expect_rejected(fmt::format("D[{}, {}] is", row, column));
    }
  }
}

TEST_F(GemmCheck, FindsATileThatIsATenthOff) {
  multiply("bf16", gemm::Pattern::normal);
  for (std::int64_t i = 0; i < 1024; ++i)
    add(128 + (i % 128), 16 + (i / 128), (i % 3 == 0 ? 0.1 : -0.1) * kTypical);
  expect_rejected("wrong result");
}

TEST_F(GemmCheck, AllowsNoErrorOnSparseSigns) {
  multiply("bf16", gemm::Pattern::sparse_signs);
  EXPECT_EQ(unseen, 0);
  add(299, 39, 1);
  add(298, 39, -1);
  expect_rejected(", 39] is");
}

TEST_F(GemmCheck, FindsNanAndWrittenPadding) {
  multiply("fp16", gemm::Pattern::trig);
  *at(300, 7) = std::byte{0};
  expect_rejected("past the end of column 7");
  add(17, 3, NAN);
  expect_rejected("D[17, 3] is");
}

}  // namespace
}  // namespace gpubench::test

// The CPU's pooling of int8 rows, with scales that the generated tables never have.
#include <cstring>

#include "kernels/cache_lookup/engine.h"
#include "kernels/cache_lookup/reference.h"
#include "workload_fixture.h"

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

namespace gpubench::test {
namespace {

// Each bag is one row, whose bias is zero.
template <int kDim>
void check_int8_rows(std::optional<float> weight) {
  constexpr int kRowBytes = kDim + 4;
  // In fp16: the least, the least normal, one, the greatest, and its negative.
  constexpr std::array<std::uint16_t, 5> kScales{0x0001, 0x0400, 0x3c00, 0x7bff, 0xfbff};
  constexpr std::array<std::int32_t, 6> kCounting{0, 1, 2, 3, 4, 5};
  std::vector<std::uint8_t> table((kScales.size() * kRowBytes) + cache_lookup::kSlackBytes);
  for (std::size_t row = 0; row < kScales.size(); ++row) {
    std::memcpy(&table[row * kRowBytes], &kScales.at(row), sizeof(std::uint16_t));
    for (std::size_t i = 0; i < kDim; ++i) table[(row * kRowBytes) + 4 + i] = 255 - (i * 7);
  }
  const std::vector weights(kScales.size(), weight.value_or(0));
  std::vector<float> output(kScales.size() * kDim);
  const cache_lookup::CacheArgs args{
      .geometry = {.rows = kScales.size(),
                   .tables = 1,
                   .dim = kDim,
                   .batch = kScales.size(),
                   .row_bytes = kRowBytes,
                   .format = cache_lookup::Format::int8,
                   .pooling =
                       weight ? cache_lookup::Pooling::weighted_sum : cache_lookup::Pooling::sum,
                   .wide_output = true},
      .batch = {kCounting.data(), kCounting.data(), weight ? weights.data() : nullptr,
                kScales.size()},
      .table = table.data(),
      .output = output.data()};
  cache_lookup::make_cpu_engine(args.geometry, 1)->pool(args);
  EXPECT_NO_THROW(cache_lookup::check_pooled(args.geometry, std::as_bytes(std::span(table)),
                                             args.batch, output, 1e9));
}

TEST(CpuPool, TakesAnyScaleAndALargeWeight) {
  check_int8_rows<60>(std::nullopt);   // One pass of four of the widest vectors.
  check_int8_rows<328>(std::nullopt);  // Two of eight, one of four, and one of one.
  check_int8_rows<128>(1e20F);
}

#ifdef __x86_64__
// As after loading a library that was built with -ffast-math.
TEST(CpuPool, IsRightWhereSubnormalsCountAsZero) {
  const unsigned before = _MM_GET_DENORMALS_ZERO_MODE();
  _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON);
  check_int8_rows<128>(std::nullopt);
  _MM_SET_DENORMALS_ZERO_MODE(before);
}
#endif

}  // namespace
}  // namespace gpubench::test

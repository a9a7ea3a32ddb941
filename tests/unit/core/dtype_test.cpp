#include "core/dtype.h"

#include <bit>
#include <cmath>
#include <limits>

#include "core/element.h"
#include "support/support.h"

namespace gpubench::test {
namespace {

using testing::ElementsAre;

// A 16-bit format, with its values worked out from the definition of IEEE 754.
struct HalfFormat {
  const char* name;
  int fraction_bits;
  std::uint16_t (*narrow)(float);
  float (*widen)(std::uint16_t);

  [[nodiscard]] int infinity() const { return 0x7fff >> fraction_bits << fraction_bits; }
  // Takes the exponent of infinity as an ordinary one, as rounding does.
  [[nodiscard]] double magnitude(int bits) const {
    const int bias = (1 << (14 - fraction_bits)) - 1;
    const int exponent = bits >> fraction_bits;
    const int significand = (bits % (1 << fraction_bits)) + (exponent > 0 ? 1 << fraction_bits : 0);
    return std::ldexp(significand, std::max(exponent, 1) - bias - fraction_bits);
  }
};

class Halves : public testing::TestWithParam<HalfFormat> {};

TEST_P(Halves, EveryFiniteValueSurvivesARoundTrip) {
  const HalfFormat& format = GetParam();
  for (int bits = 0; bits < format.infinity(); ++bits) {
    ASSERT_EQ(format.widen(bits), format.magnitude(bits)) << bits;
    ASSERT_EQ(format.widen(bits | 0x8000), -format.magnitude(bits)) << bits;
    ASSERT_EQ(format.narrow(format.widen(bits)), bits);
    ASSERT_EQ(format.narrow(format.widen(bits | 0x8000)), bits | 0x8000);
  }
}

TEST_P(Halves, EveryTieGoesToEvenAndItsNeighboursToTheNearer) {
  const HalfFormat& format = GetParam();
  for (int bits = 0; bits < format.infinity(); ++bits) {
    const auto tie = static_cast<float>((format.magnitude(bits) + format.magnitude(bits + 1)) / 2);
    ASSERT_EQ(format.narrow(tie), bits + (bits % 2));
    ASSERT_EQ(format.narrow(std::nextafter(tie, 0.0F)), bits);
    ASSERT_EQ(format.narrow(std::nextafter(tie, INFINITY)), bits + 1);
  }
}

TEST_P(Halves, InfinityAndNanStayWhatTheyAre) {
  const HalfFormat& format = GetParam();
  EXPECT_EQ(format.narrow(std::numeric_limits<float>::max()), format.infinity());
  EXPECT_EQ(format.widen(format.narrow(-INFINITY)), -INFINITY);
  for (int bits = format.infinity() + 1; bits <= 0x7fff; ++bits) {
    ASSERT_TRUE(std::isnan(format.widen(bits))) << bits;
  }
  // Truncating the first would give infinity, and rounding the others up would give zero.
  for (const std::uint32_t bits : {0x7f800001U, 0x7fffffffU, 0xffffffffU}) {
    EXPECT_TRUE(std::isnan(format.widen(format.narrow(std::bit_cast<float>(bits))))) << bits;
  }
}

INSTANTIATE_TEST_SUITE_P(Dtypes, Halves,
                         testing::Values(HalfFormat{"fp16", 10, to_fp16, from_fp16},
                                         HalfFormat{"bf16", 7, to_bf16, from_bf16}),
                         [](const auto& each) { return std::string(each.param.name); });

TEST(Dtypes, ArraysKeepWhatTheirTypeCanHold) {
  for (const Dtype dtype : {Dtype::fp32, Dtype::fp16, Dtype::bf16}) {
    const auto step = static_cast<float>(epsilon_of(dtype));
    const std::vector<std::byte> bytes =
        encode(std::vector{-2.0F, 1 + step, 1 + (step / 2)}, dtype);
    EXPECT_EQ(bytes.size(), dtype == Dtype::fp32 ? 12 : 6);
    EXPECT_THAT(decode(bytes, dtype), ElementsAre(-2, 1 + step, 1));
  }
  EXPECT_EQ(size_of(Dtype::fp64), 8);
  EXPECT_EQ(size_of(Dtype::int8), 1);
}

TEST(Dtypes, EachIntegerTypeHoldsItsWholeRangeAndNoMore) {
  const auto check = [](Dtype dtype, auto zero) {
    using Limits = std::numeric_limits<decltype(zero)>;
    SCOPED_TRACE(name_of(dtype));
    EXPECT_EQ(size_of(dtype), sizeof(zero));
    for (const auto& [end, outwards] :
         {std::pair<Number, int>(Limits::min(), -1), std::pair<Number, int>(Limits::max(), 1)}) {
      EXPECT_TRUE(can_hold(dtype, end));
      EXPECT_FALSE(can_hold(dtype, end + outwards));
      std::array<std::byte, 8> stored{};
      store_element(dtype, end, stored.data());
      EXPECT_EQ(load_element(dtype, stored.data()), end);
    }
    EXPECT_FALSE(can_hold(dtype, 0.5));
  };
  check(Dtype::int8, std::int8_t{});
  check(Dtype::int16, std::int16_t{});
  check(Dtype::int32, std::int32_t{});
  check(Dtype::int64, std::int64_t{});
  check(Dtype::uint8, std::uint8_t{});
  check(Dtype::uint16, std::uint16_t{});
  check(Dtype::uint32, std::uint32_t{});
  check(Dtype::uint64, std::uint64_t{});
  check(Dtype::boolean, false);
}

TEST(Dtypes, OtherSpellingsMapToOurs) {
  const std::map<std::string, std::string> table{
      {"FP16", "fp16"},     {"float16", "fp16"}, {"Half", "fp16"},   {"torch.bfloat16", "bf16"},
      {"BFloat16", "bf16"}, {"float", "fp32"},   {"double", "fp64"}, {"fp17", "fp17"}};
  for (const auto& [text, name] : table) EXPECT_EQ(canonical_dtype_name(text), name);
}

}  // namespace
}  // namespace gpubench::test

// Units, element types, statistics and seeded data.
#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/dtype.h"
#include "core/random.h"
#include "core/statistics.h"
#include "core/units.h"
#include "support/property.h"
#include "support/support.h"

namespace gpubench::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

template <typename T>
using Table = std::vector<std::pair<const char*, T>>;

template <typename Parse>
void expect_refusals(const Parse& parse, const Table<const char*>& table) {
  for (const auto& row : table) {
    SCOPED_TRACE(row.first);
    EXPECT_THAT(error_from([&] { parse(row.first); }), HasSubstr(row.second));
  }
}

TEST(Units, CountsAreReadAsPeopleTypeThem) {
  for (const char* text : {"1000000", "1e6", "1E+6", "1_000_000", "1M", "1 M", "1000k", "1000K",
                           " +1000000 ", "1000000.0", "0xf4240", "0.001G"}) {
    EXPECT_EQ(parse_count(text), 1'000'000) << text;
  }
  EXPECT_EQ(parse_count("64Ki"), 65'536);
  EXPECT_EQ(parse_count("1.1k"), 1100);
  EXPECT_EQ(parse_count("010"), 10);
  EXPECT_EQ(parse_count("-3"), -3);
  EXPECT_EQ(parse_count("9007199254740993"), (std::int64_t{1} << 53U) + 1);
}

TEST(Units, BadCountsAreRefused) {
  expect_refusals(parse_count, {{"", "expected a finite number"},
                                {"many", "expected a finite number"},
                                {"nan", "expected a finite number"},
                                {"inf", "expected a finite number"},
                                {"0x", "expected a finite number"},
                                {"+-5", "expected a finite number"},
                                {"0x-5", "expected a finite number"},
                                {"1.5", "not a whole number"},
                                {"1e-30", "not a whole number"},
                                {"1e19", "too large"},
                                {"18446744073709551617", "too large"},
                                {"-1e19", "too large"},
                                {"9e9Gi", "too large"},
                                {"1e99999", "out of range"},
                                {"4KiB", "did you mean 'Ki'?"},
                                {"1,000", "1_000_000"},
                                {"1 000", "1_000_000"}});
}

TEST(Units, SizesTellPowersOfTenFromPowersOfTwo) {
  const Table<std::int64_t> table{
      {"1GiB", 1 << 30},     {"1 GiB", 1 << 30},      {"1\u00a0GiB", 1 << 30},
      {"1gib", 1 << 30},     {"1GIB", 1 << 30},       {"1Gi", 1 << 30},
      {"1GB", 1'000'000'000}, {"1gb", 1'000'000'000}, {"4KB", 4000},
      {"1.5KiB", 1536},      {"0.1 MB", 100'000},     {"2TiB", std::int64_t{2} << 40U},
      {"17", 17},            {"17 B", 17},            {"17 bytes", 17},
      {"1e3 kB", 1'000'000}, {"0x1B", 27},            {"-4KiB", -4096}};
  for (const auto& [text, bytes] : table) EXPECT_EQ(parse_bytes(text), bytes) << text;
}

TEST(Units, SizesThatCouldMeanTwoThingsAreRefused) {
  expect_refusals(parse_bytes, {{"1G", "write GiB or GB"},
                                {"4k", "write KiB or kB"},
                                {"1Gb", "means bits; did you mean 'GB'?"},
                                {"1Mib", "means bits; did you mean 'MiB'?"},
                                {"1GiBB", "did you mean 'GiB'?"},
                                {"5ms", "unknown unit 'ms'"},
                                {"0.1KiB", "it comes to 102.4"},
                                {"1e9TiB", "too large"}});
}

TEST(Units, TimesNeedAUnit) {
  const Table<double> table{{"25ms", 0.025}, {"1 s", 1},      {"7us", 7e-6}, {"7\u00b5s", 7e-6},
                            {"3NS", 3e-9},   {"1.5min", 90}, {"2h", 7200}};
  for (const auto& [text, seconds] : table) EXPECT_DOUBLE_EQ(parse_seconds(text), seconds) << text;
  expect_refusals(parse_seconds, {{"25", "write 25s or 25ms"},
                                  {"1GiB", "unknown unit 'GiB'"},
                                  {"2 mins", "did you mean 'min'?"},
                                  {"1e308h", "out of range"}});
}

TEST(Units, RealsAndTruthValues) {
  EXPECT_EQ(parse_real("0.5%"), 0.005);
  EXPECT_EQ(parse_real("5 %"), 0.05);
  EXPECT_EQ(parse_real("2e-1"), 0.2);
  expect_refusals(parse_real, {{"5x", "a number or a percentage"}, {"1e400", "finite"}});
  for (const char* text : {"true", "True", "YES", "on", "1"}) EXPECT_TRUE(parse_bool(text)) << text;
  for (const char* text : {"false", "FALSE", "no", "Off", "0"}) EXPECT_FALSE(parse_bool(text)) << text;
  expect_refusals(parse_bool, {{"ture", "did you mean 'true'?"}, {"2", "unknown truth value"}});
}

TEST(Units, ExactSizesParseBack) {
  EXPECT_EQ(exact_bytes(4096), "4KiB");
  EXPECT_EQ(exact_bytes(1'000'000), "1MB");
  EXPECT_EQ(exact_bytes(1001), "1001");
  EXPECT_EQ(exact_bytes(0), "0");
  EXPECT_TRUE(holds([] {
    const auto bytes = *rc::gen::inRange<std::int64_t>(0, 1 << 20) *
                       *rc::gen::element<std::int64_t>(1, 1000, 1024, 1'000'000'000, 1LL << 40U,
                                                       (1LL << 41U) - 1);
    RC_ASSERT(parse_bytes(exact_bytes(bytes)) == bytes);
  }));
}

TEST(Units, FiguresAreRoundedToThreeDigits) {
  EXPECT_EQ(format_bytes(1000), "1000 B");
  EXPECT_EQ(format_bytes(0x1.8p30), "1.50 GiB");
  EXPECT_EQ(format_bytes(0x1p20 - 1), "1.00 MiB");
  EXPECT_EQ(format_seconds(11.54e-6), "11.5 us");
  EXPECT_EQ(format_seconds(9.996e-3), "10.0 ms");
  EXPECT_EQ(format_seconds(999.6e-6), "1.00 ms");
  EXPECT_EQ(format_seconds(1234), "1234 s");
  EXPECT_EQ(format_seconds(-2.5e-3), "-2.50 ms");
  EXPECT_EQ(format_rate(48.24e9, "B/s"), "48.2 GB/s");
  EXPECT_EQ(format_duration(7.2), "8 s");
  EXPECT_EQ(format_duration(200), "3 min 20 s");
  EXPECT_EQ(format_duration(7500), "2 h 5 min");
}

TEST(Units, ARoundedTimeIsWithinHalfAPercent) {
  EXPECT_TRUE(holds([](std::uint64_t seed) {
    const double seconds = std::pow(10, Random(seed).uniform(-9, 4));
    RC_ASSERT(std::abs((parse_seconds(format_seconds(seconds)) / seconds) - 1) <= 0.00501);
  }));
}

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
    const std::vector<std::byte> bytes = encode(std::vector{-2.0F, 1 + step, 1 + (step / 2)}, dtype);
    EXPECT_EQ(bytes.size(), dtype == Dtype::fp32 ? 12 : 6);
    EXPECT_THAT(decode(bytes, dtype), ElementsAre(-2, 1 + step, 1));
  }
  EXPECT_EQ(size_of(Dtype::fp64), 8);
  EXPECT_EQ(size_of(Dtype::int8), 1);
}

TEST(Dtypes, OtherSpellingsMapToOurs) {
  const Table<const char*> table{{"FP16", "fp16"},     {"float16", "fp16"},
                                 {"Half", "fp16"},     {"torch.bfloat16", "bf16"},
                                 {"BFloat16", "bf16"}, {"float", "fp32"},
                                 {"double", "fp64"},   {"fp17", "fp17"}};
  for (const auto& [text, name] : table) EXPECT_EQ(canonical_dtype_name(text), name);
}

TEST(Statistics, MatchValuesWorkedOutOnPaper) {
  const std::vector<double> values{9, 2, 4, 5, 4, 7, 4, 5};
  EXPECT_EQ(mean(values), 5);
  EXPECT_EQ(median(values), 4.5);
  EXPECT_EQ(median(std::vector{3.0, 100.0, 1.0}), 3);
  EXPECT_EQ(median(std::vector{3.0}), 3);
  EXPECT_DOUBLE_EQ(standard_deviation(values), std::sqrt(32.0 / 7));
  EXPECT_DOUBLE_EQ(relative_spread(values), 1.4826 * 0.5 / 4.5);
  EXPECT_EQ(quantile_of_sorted(sorted(values), 0), 2);
  EXPECT_DOUBLE_EQ(quantile_of_sorted(sorted(values), 0.9), 7.6);
  EXPECT_EQ(quantile_of_sorted(sorted(values), 1), 9);
}

TEST(Statistics, TheMediansIntervalIsTheNarrowestThatCovers95Percent) {
  for (int count = 1; count <= 1000; ++count) {
    // The most values that may be cut from each end, by summing binomial terms.
    int cut = -1;
    double term = std::ldexp(1.0, -count);
    for (double tail = term; tail <= 0.025; tail += term) {
      ++cut;
      term *= static_cast<double>(count - cut) / (cut + 1);
    }
    std::vector<double> values(count);
    std::iota(values.rbegin(), values.rend(), 0);
    const std::optional<Interval> interval = median_interval(values);
    ASSERT_EQ(interval.has_value(), cut >= 0) << count;
    if (!interval) continue;
    ASSERT_EQ(interval->low, cut) << count;
    ASSERT_EQ(interval->high, count - 1 - cut) << count;
  }
}

TEST(Statistics, TheGeometricMeansIntervalFollowsStudentsTable) {
  // The logarithms are -2 to 2, whose variance is 2.5; t is 2.7764 at four degrees of freedom.
  const std::vector values{std::exp(-2.0), std::exp(-1.0), 1.0, std::exp(1.0), std::exp(2.0)};
  const std::optional<Interval> interval = geometric_mean_interval(values);
  ASSERT_TRUE(interval);
  EXPECT_NEAR(std::log(interval->high), 2.7764 * std::sqrt(2.5 / 5), 1e-4);
  EXPECT_NEAR(interval->low * interval->high, 1, 1e-12);
  EXPECT_FALSE(geometric_mean_interval(std::vector{1.0}));
}

TEST(SeededData, IsSplitMix64AndCanBeReadInAnyOrder) {
  Random random(0);
  EXPECT_EQ(random.next(), 0xe220a8397b1dcdafU);  // The generator's published first output.
  EXPECT_EQ(random.next(), Random(0).at(1));
  EXPECT_NE(Random(1).at(0), Random(2).at(0));
}

TEST(SeededData, NormalValuesHaveTheRightMoments) {
  Random random(kDataSeed);
  std::vector<double> values(40'000);
  for (double& value : values) value = random.normal();
  EXPECT_NEAR(mean(values), 0, 0.02);
  EXPECT_NEAR(standard_deviation(values), 1, 0.02);
}

}  // namespace
}  // namespace gpubench::test

#include "core/units.h"

#include <cmath>

#include "core/random.h"
#include "support/property.h"
#include "support/support.h"

namespace gpubench::test {
namespace {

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
  const Table<std::int64_t> table{{"1GiB", 1 << 30},
                                  {"1 GiB", 1 << 30},
                                  {"1\u00a0GiB", 1 << 30},
                                  {"1gib", 1 << 30},
                                  {"1GIB", 1 << 30},
                                  {"1Gi", 1 << 30},
                                  {"1GB", 1'000'000'000},
                                  {"1gb", 1'000'000'000},
                                  {"4KB", 4000},
                                  {"1.5KiB", 1536},
                                  {"0.1 MB", 100'000},
                                  {"2TiB", std::int64_t{2} << 40U},
                                  {"17", 17},
                                  {"17 B", 17},
                                  {"17 bytes", 17},
                                  {"1e3 kB", 1'000'000},
                                  {"0x1B", 27},
                                  {"-4KiB", -4096}};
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
  const Table<double> table{{"25ms", 0.025}, {"1 s", 1},     {"7us", 7e-6}, {"7\u00b5s", 7e-6},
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
  for (const char* text : {"false", "FALSE", "no", "Off", "0"})
    EXPECT_FALSE(parse_bool(text)) << text;
  expect_refusals(parse_bool, {{"ture", "did you mean 'true'?"}, {"2", "unknown truth value"}});
}

TEST(Units, ExactSizesParseBack) {
  EXPECT_EQ(exact_bytes(4096), "4KiB");
  EXPECT_EQ(exact_bytes(1'000'000), "1MB");
  EXPECT_EQ(exact_bytes(1001), "1001");
  EXPECT_EQ(exact_bytes(0), "0");
  EXPECT_TRUE(holds([] {
    const auto bytes =
        *rc::gen::inRange<std::int64_t>(0, 1 << 20) *
        *rc::gen::element<std::int64_t>(1, 1000, 1024, 1'000'000'000, 1LL << 40U, (1LL << 41U) - 1);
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

}  // namespace
}  // namespace gpubench::test

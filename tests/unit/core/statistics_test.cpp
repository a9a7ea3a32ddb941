// Statistics, and the seeded data whose quality they judge.
#include "core/statistics.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "core/random.h"

namespace gpubench::test {
namespace {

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
    double tail = term;
    while (tail <= 0.025) {
      ++cut;
      term *= static_cast<double>(count - cut) / (cut + 1);
      tail += term;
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
  std::vector<double> values{-2, -1, 0, 1, 2};
  for (double& value : values) value = std::exp(value);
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

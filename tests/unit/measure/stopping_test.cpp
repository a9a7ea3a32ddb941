#include "measure/stopping.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "core/random.h"

namespace gpubench {
namespace {

constexpr double kPrecision = 0.005;

// About one second each, falling by `drift` over the whole series.
std::vector<double> series(std::size_t count, double noise, double drift, std::uint64_t seed = 1) {
  Random random(seed);
  std::vector<double> samples(count);
  for (std::size_t i = 0; i < count; ++i) {
    samples[i] = (1 - (drift * static_cast<double>(i) / static_cast<double>(count))) *
                 std::exp(noise * random.normal());
  }
  return samples;
}

TEST(Stopping, PrecisionNeedsTenSamplesAndANarrowInterval) {
  EXPECT_FALSE(is_precise(series(9, 0, 0), kPrecision, 0));
  EXPECT_TRUE(is_precise(series(10, 0.001, 0), kPrecision, 0));
  EXPECT_FALSE(is_precise(series(100, 0.05, 0), kPrecision, 0));
  EXPECT_TRUE(is_precise(series(2000, 0.05, 0), kPrecision, 0));
}

TEST(Stopping, OutliersDoNotDelayTheMedian) {
  std::vector<double> samples = series(30, 0.001, 0);
  samples[3] = samples[20] = 100;
  EXPECT_TRUE(is_precise(samples, kPrecision, 0));
  EXPECT_FALSE(has_drifted(samples, kPrecision, 0));
}

TEST(Stopping, ReadingsOneTickApartCannotImprove) {
  std::vector<double> samples(11, 10);
  samples.resize(21, 11);
  EXPECT_FALSE(is_precise(samples, kPrecision, 0.1));
  EXPECT_TRUE(is_precise(samples, kPrecision, 1));
  EXPECT_FALSE(has_drifted(samples, kPrecision, 1));
}

TEST(Stopping, ASmallDriftMattersIfItIsFast) {
  const std::vector<double> samples = series(90, 0, 0.002);
  EXPECT_FALSE(has_settled(samples, 0.025, kPrecision, 0));
  EXPECT_TRUE(has_settled(samples, 1, kPrecision, 0));
  EXPECT_FALSE(has_settled(series(8, 0, 0), 1, kPrecision, 0));
}

TEST(Stopping, NoiseIsSeldomTakenForDriftAndDriftIsSeenThroughIt) {
  int false_alarms = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const std::vector<double> flat = series(200, 0.03, 0, seed);
    false_alarms +=
        has_drifted(flat, kPrecision, 0) || is_still_moving(flat, kPrecision, 0) ? 1 : 0;
    const std::vector<double> falling = series(200, 0.03, 0.2, seed);
    EXPECT_TRUE(has_drifted(falling, kPrecision, 0));
    EXPECT_TRUE(is_still_moving(falling, kPrecision, 0));
  }
  EXPECT_LE(false_alarms, 3);
}

}  // namespace
}  // namespace gpubench

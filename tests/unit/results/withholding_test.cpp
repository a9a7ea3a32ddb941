#include "results/withholding.h"

#include <gmock/gmock.h>

#include "kernels/builtin.h"

namespace gpubench {
namespace {

DeviceInfo h100() {
  return {.backend = "cuda",
          .name = "NVIDIA H100 80GB HBM3",
          .vendor = Vendor::nvidia,
          .arch = "sm_90",
          .is_gpu = true,
          .processors = 132,
          .cache_bytes = 50 << 20,
          .max_clock_hz = 1.98e9,
          .rated_clock_hz = 1.83e9};
}

DeviceInfo one_core() { return {.backend = "cpu", .processors = 1}; }
DeviceInfo unknown_device() { return {.processors = 0}; }

// Of one launch in a second, so that amounts of work are rates.
bool refuses(const DeviceInfo& device, const Work& work, const Context& context = {}) {
  const Round round{.samples = {1}};
  return reason_to_withhold({.work = work}, device, context, {&round, 1}, {}).has_value();
}

TEST(ImpossibleRates, TheNearestCacheAndTheFastestUnitPass) {
  EXPECT_FALSE(refuses(h100(), {.read_bytes = 132 * 128 * 1.98e9, .peak_bytes_per_s = 3.35e12}));
  EXPECT_FALSE(refuses(h100(), {.flop_count = 3958e12, .peak_flop_per_s = 67e12}));  // Sparse fp8.
  EXPECT_FALSE(refuses(one_core(), {.read_bytes = 128 * 6e9, .written_bytes = 64 * 6e9}));
  EXPECT_FALSE(refuses(one_core(), {.flop_count = 2048 * 4e9}));
  EXPECT_FALSE(refuses(unknown_device(), {.payload_bytes = 8 * 148 * 128 * 2.1e9}));
  EXPECT_FALSE(refuses(unknown_device(), {.flop_count = 8 * 20e15}));
}

TEST(ImpossibleRates, AreRefusedWithNoKnownPeak) {
  EXPECT_TRUE(refuses(h100(), {.written_bytes = 300e12}));
  EXPECT_TRUE(refuses(h100(), {.flop_count = 40e15}));
  EXPECT_TRUE(refuses(one_core(), {.read_bytes = 4e12}));
  EXPECT_TRUE(refuses(one_core(), {.flop_count = 60e12}));
  EXPECT_TRUE(refuses(unknown_device(), {.payload_bytes = 3e15}));
}

TEST(ImpossibleRates, ACpuMayBurstBeyondItsQuota) {
  EXPECT_FALSE(refuses(one_core(), {.read_bytes = 30e12}, {.cpu_affinity = "0-7,32"}));
  EXPECT_TRUE(refuses(one_core(), {.read_bytes = 30e12}, {.cpu_affinity = "0-7"}));
}

TEST(ImpossibleRates, AStreamBeyondTheCacheIsBoundByMemory) {
  const auto refused = [](const char* workload, double bytes, double rate) {
    const Case item{.workload = workload,
                    .params = {{"bytes", bytes}},
                    .schema = std::make_shared<WorkloadSchema>(
                        find_workload(builtin_workloads(), workload).schema()),
                    .work = {.read_bytes = bytes, .peak_bytes_per_s = 3.35e12}};
    const Round round{.samples = {bytes / rate}};
    return reason_to_withhold(item, h100(), {}, {&round, 1}, {}).has_value();
  };
  EXPECT_TRUE(refused("stream", 4e9, 10e12));
  EXPECT_FALSE(refused("stream", 4e9, 4e12));
  EXPECT_FALSE(refused("stream", 40e6, 10e12));
  EXPECT_FALSE(refused("kernel", 4e9, 10e12));  // It may read the same bytes many times.
}

TEST(ImpossibleRates, EachRoundsStatisticIsJudgedToWithinATick) {
  const auto refused = [](const std::vector<Round>& rounds) {
    return reason_to_withhold({.work = {.read_bytes = 4e6}}, one_core(), {}, rounds, {})
        .has_value();
  };
  const Round slow{.samples = {1e-3}};
  EXPECT_TRUE(refused({slow, {.samples = {1e-6}}, slow}));
  EXPECT_FALSE(refused({{.samples = {1e-6}, .calibration = {.tick = 1e-6}}}));
  EXPECT_FALSE(refused({{.samples = {1e-6, 1e-3, 1e-3}}}));
}

}  // namespace
}  // namespace gpubench

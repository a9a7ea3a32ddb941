#include <cstring>

#include "device/staging_pool.h"
#include "kernels/memcpy/workload.h"
#include "workload_fixture.h"

namespace gpubench::test {
namespace {

using testing::HasSubstr;

// Around a 16-byte word, a cache line, a block's four loads, and several blocks.
constexpr std::array kAwkwardSizes{1, 15, 16, 17, 63, 65, 191, 4097, 16'383, 16'400, 50'001};

class Memcpy : public OnEachDevice {};

TEST_P(Memcpy, CopiesWithinTheDeviceAtAwkwardSizes) {
  for (const char* engine : {"copy", "kernel"}) {
    for (const int bytes : kAwkwardSizes) {
      verify(copy::workload(), {{"bytes", bytes}, {"engine", engine}});
    }
  }
}

TEST_P(Memcpy, CopiesOnADeviceWithOneProcessorAndLittleCache) {
  // A GPU's grid then has to stride, and the CPU stores around its cache.
  DeviceInfo small = device->info();
  small.processors = 1;
  small.cache_bytes = 1;
  stream.reset();
  device = open_device(small);
  stream = device->make_stream();
  for (const int bytes : {1, 191, (1 << 20) + 4099}) {
    verify(copy::workload(), {{"bytes", bytes}, {"engine", "kernel"}});
  }
}

TEST_P(Memcpy, ACopyThatDidNotHappenIsCaught) {
  for (const char* engine : {"copy", "kernel"}) {
    EXPECT_THAT(complaint_without_a_launch(copy::workload(), {{"bytes", 100}, {"engine", engine}}),
                HasSubstr("byte 0 of a 100-byte copy is 0xff"));
  }
}

GPUBENCH_TEST_ON_EACH_DEVICE(Memcpy);

class Transfers : public OnEachDevice {};

TEST_P(Transfers, CrossTheLinkInEveryWay) {
  for (const char* direction : {"h2d", "d2h"}) {
    for (const Params& way : {Params{}, Params{{"host_memory", "pageable"}},
                              Params{{"host_memory", "staged"}}, Params{{"engine", "kernel"}}}) {
      for (const int bytes : {1, 4097, 70'001}) {
        verify(copy::workload(), with(way, {{"bytes", bytes}, {"direction", direction}}));
      }
      EXPECT_THAT(complaint_without_a_launch(copy::workload(),
                                             with(way, {{"bytes", 9}, {"direction", direction}})),
                  HasSubstr("byte 0"));
    }
  }
}

TEST_P(Transfers, AreStagedThroughMoreBlocksThanThePoolHas) {
  constexpr auto kBytes =
      static_cast<std::int64_t>((StagingPool::kBlocks + 1) * StagingPool::kBlockBytes) + 3;
  for (const char* direction : {"h2d", "d2h"}) {
    verify(copy::workload(),
           {{"bytes", kBytes}, {"direction", direction}, {"host_memory", "staged"}});
  }
}

INSTANTIATE_TEST_SUITE_P(Gpu, Transfers, testing::Values(OnEachDevice::kOnGpu), OnEachDevice::name);

class PeerTransfers : public OnEachDevice {};

TEST_P(PeerTransfers, ReachAPeerInBothDirections) {
  if (device->info().peers.empty()) GTEST_SKIP() << "this GPU has no peer";
  for (const char* engine : {"copy", "kernel"}) {
    for (const char* far_end : {"src", "dst"}) {
      const Params params{{"bytes", 4097},
                          {"direction", "peer"},
                          {"engine", engine},
                          {far_end, device->info().peers.front()}};
      verify(copy::workload(), params);
      EXPECT_THAT(complaint_without_a_launch(copy::workload(), params), HasSubstr("byte 0"));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(GpuDriver, PeerTransfers, testing::Values(OnEachDevice::kOnGpu),
                         OnEachDevice::name);

TEST(MemcpyCheck, FindsOneWrongBitAnywhereAndAnOverrun) {
  constexpr std::size_t kBytes = (std::size_t{1} << 20U) + 3;
  ExposedTrial trial(copy::workload(), {{"bytes", std::int64_t{kBytes}}, {"threads", 1}});
  const std::span<std::byte> target = trial.buffer_of(kBytes + 64);
  for (const std::size_t place : {std::size_t{0}, kBytes - 4, kBytes - 1, kBytes, kBytes + 63}) {
    trial->verify();
    target[place] ^= std::byte{4};
    EXPECT_THAT(trial.complaint(), HasSubstr(fmt::format("byte {} of", place)));
  }
}

TEST(MemcpyCheck, FindsABlockThatWasCopiedToTheWrongPlace) {
  constexpr std::size_t kHalf = std::size_t{1} << 20U;
  ExposedTrial trial(copy::workload(), {{"bytes", std::int64_t{2 * kHalf}}, {"threads", 1}});
  trial->verify();
  const std::span<std::byte> target = trial.buffer_of((2 * kHalf) + 64);
  EXPECT_EQ(std::memchr(target.data(), kPoison, 2 * kHalf), nullptr);
  std::memcpy(&target[kHalf], target.data(), kHalf);
  EXPECT_THAT(trial.complaint(), HasSubstr("wrong result"));
}

TEST(MemcpyWork, CountsOnceOverALinkAndTwiceWithinAMemory) {
  const DeviceInfo gpu{.runs_simt = true, .peak_bytes_per_s = 1e12};
  const auto needs = [&](const Params& params) {
    return copy::workload().needs(resolved(copy::workload(), with(params, {{"bytes", 1000}}), gpu),
                                  gpu);
  };
  const Needs within = needs({});
  EXPECT_EQ(within.work.convention, ByteConvention::read_write);
  EXPECT_EQ(within.work.read_bytes + within.work.written_bytes, 2000);
  EXPECT_EQ(within.work.peak_bytes_per_s, 1e12);
  EXPECT_EQ(needs({{"count", "payload"}}).work.convention, ByteConvention::payload);

  const Needs across = needs({{"direction", "h2d"}});
  EXPECT_EQ(across.work.convention, ByteConvention::payload);
  EXPECT_EQ(across.work.payload_bytes, 1000);
  EXPECT_EQ(across.work.peak_bytes_per_s, std::nullopt);
  EXPECT_FALSE(across.traits.blocks_host);
  EXPECT_TRUE(needs({{"direction", "d2h"}, {"host_memory", "pageable"}}).traits.blocks_host);
}

}  // namespace
}  // namespace gpubench::test

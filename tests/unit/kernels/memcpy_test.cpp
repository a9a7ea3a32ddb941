#include <cstring>

#include "device/staging_pool.h"
#include "kernels/builtin.h"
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
      verify(memcpy_workload::workload(), {{"bytes", bytes}, {"engine", engine}});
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
    verify(memcpy_workload::workload(), {{"bytes", bytes}, {"engine", "kernel"}});
  }
}

TEST_P(Memcpy, CopiesAtEveryAlignmentOfOneEndToTheOther) {
  for (int shift = 0; shift <= 16; ++shift) {
    for (const int bytes : {3, 45, 20'011}) {
      verify(memcpy_workload::workload(), {{"bytes", bytes},
                                           {"engine", "kernel"},
                                           {"src_offset", shift + 7},
                                           {"dst_offset", shift % 2 == 0 ? 7 : 55}});
    }
  }
  verify(memcpy_workload::workload(), {{"bytes", 4097}, {"src_offset", 1}, {"dst_offset", 3}});
}

TEST_P(Memcpy, EveryLaunchShapeCopiesEverything) {
  const Params written{{"bytes", 300'007}, {"engine", "kernel"}};
  const std::unique_ptr<Trial> trial = prepare(memcpy_workload::workload(), written);
  EXPECT_EQ(trial->alternatives().size() > 1, device->info().runs_simt);
  for (const Params& shape : trial->alternatives()) {
    trial->choose(shape);
    EXPECT_NO_THROW(trial->verify()) << describe(shape);
    EXPECT_THAT(prepare(memcpy_workload::workload(), with(written, shape))->alternatives(),
                testing::IsEmpty());
  }
  verify(memcpy_workload::workload(), with(written, {{"blocks", 3}, {"block_threads", 64}}));
}

TEST_P(Memcpy, CopiesWithinTheHost) {
  for (const Params& way :
       {Params{}, Params{{"host_memory", "pageable"}}, Params{{"engine", "kernel"}}}) {
    verify(memcpy_workload::workload(), with(way, {{"bytes", 4097}, {"direction", "h2h"}}));
  }
}

TEST_P(Memcpy, ACopyThatDidNotHappenIsCaught) {
  for (const char* engine : {"copy", "kernel"}) {
    EXPECT_THAT(complaint_without_a_launch(memcpy_workload::workload(),
                                           {{"bytes", 100}, {"engine", engine}}),
                HasSubstr("byte 0 of a 100-byte copy is 0xff"));
  }
}

GPUBENCH_TEST_ON_EACH_DEVICE(Memcpy);

class Transfers : public OnEachDevice {};

TEST_P(Transfers, CrossTheLinkInEveryWay) {
  for (const char* direction : {"h2d", "d2h"}) {
    for (const Params& way : {Params{}, Params{{"host_memory", "pageable"}},
                              Params{{"host_memory", "staged"}}, Params{{"engine", "kernel"}},
                              Params{{"mode", "sync"}}, Params{{"host_memory", "managed"}},
                              Params{{"host_memory", "managed"}, {"engine", "kernel"}}}) {
      for (const int bytes : {1, 4097, 70'001}) {
        verify(memcpy_workload::workload(),
               with(way, {{"bytes", bytes}, {"direction", direction}}));
      }
      EXPECT_THAT(complaint_without_a_launch(memcpy_workload::workload(),
                                             with(way, {{"bytes", 9}, {"direction", direction}})),
                  HasSubstr("byte 0"));
    }
  }
}

TEST_P(Transfers, RunInBothDirectionsAtOnce) {
  for (const char* timed : {"one", "all"}) {
    for (const Params& way :
         {Params{}, Params{{"engine", "kernel"}}, Params{{"engine", "kernel"}, {"blocks", 1}},
          Params{{"engine", "kernel"}, {"blocks", 3}, {"src_offset", 3}}}) {
      const Params params = with(
          way,
          {{"bytes", 70'001}, {"direction", "d2h"}, {"bidirectional", true}, {"timed", timed}});
      verify(memcpy_workload::workload(), params);
      EXPECT_THAT(complaint_without_a_launch(memcpy_workload::workload(), params),
                  HasSubstr("copy from GPU 0 to the host"));
    }
  }
}

TEST_P(Transfers, NeverTakeMoreManagedMemoryThanIsFree) {
  const auto too_much = static_cast<std::size_t>(device->info().memory_bytes) + 1;
  EXPECT_THAT(
      failure_from(Failure::out_of_memory, [&] { device->allocate(Memory::managed, too_much); }),
      HasSubstr("of managed memory"));
}

TEST_P(Transfers, AreStagedThroughMoreBlocksThanThePoolHas) {
  constexpr auto kBytes =
      static_cast<std::int64_t>((StagingPool::kBlocks + 1) * StagingPool::kBlockBytes) + 3;
  for (const char* direction : {"h2d", "d2h"}) {
    verify(memcpy_workload::workload(),
           {{"bytes", kBytes}, {"direction", direction}, {"host_memory", "staged"}});
  }
}

INSTANTIATE_TEST_SUITE_P(Gpu, Transfers, testing::Values(OnEachDevice::kOnGpu), OnEachDevice::name);

class PeerTransfers : public OnEachDevice {};

TEST_P(PeerTransfers, ReachAPeerInBothDirections) {
  if (device->info().peers.empty()) GTEST_SKIP() << "this GPU has no peer";
  for (const char* engine : {"copy", "kernel"}) {
    for (const Params& way :
         {Params{}, Params{{"initiator", "dst"}}, Params{{"bidirectional", true}},
          Params{{"pattern", "all_to_one"}}, Params{{"pattern", "all"}}}) {
      const Params params = with(way, {{"bytes", 4097}, {"direction", "peer"}, {"engine", engine}});
      verify(memcpy_workload::workload(), params);
      EXPECT_THAT(complaint_without_a_launch(memcpy_workload::workload(), params),
                  HasSubstr("byte 0"));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(GpuDriver, PeerTransfers, testing::Values(OnEachDevice::kOnGpu),
                         OnEachDevice::name);

TEST(MemcpyCheck, FindsOneWrongBitAnywhereAndAnOverrun) {
  constexpr std::size_t kBytes = (std::size_t{1} << 20U) + 3;
  ExposedTrial trial(memcpy_workload::workload(),
                     {{"bytes", std::int64_t{kBytes}}, {"threads", 1}});
  const std::span<std::byte> target = trial.buffer_of(kBytes + 64);
  for (const std::size_t place : {std::size_t{0}, kBytes - 4, kBytes - 1, kBytes, kBytes + 63}) {
    trial->verify();
    target[place] ^= std::byte{4};
    EXPECT_THAT(trial.complaint(), HasSubstr(fmt::format("byte {} of", place)));
  }
}

TEST(MemcpyCheck, FindsAWriteBeforeTheDestination) {
  ExposedTrial trial(memcpy_workload::workload(),
                     {{"bytes", 100}, {"dst_offset", 5}, {"threads", 1}});
  trial->verify();
  trial.buffer_of(169)[4] = std::byte{0};
  EXPECT_THAT(trial.complaint(), HasSubstr("byte -1 of"));
}

TEST(MemcpyCheck, FindsABlockThatWasCopiedToTheWrongPlace) {
  constexpr std::size_t kHalf = std::size_t{1} << 20U;
  ExposedTrial trial(memcpy_workload::workload(),
                     {{"bytes", std::int64_t{2 * kHalf}}, {"threads", 1}});
  trial->verify();
  const std::span<std::byte> target = trial.buffer_of((2 * kHalf) + 64);
  EXPECT_EQ(std::memchr(target.data(), kPoison, 2 * kHalf), nullptr);
  std::memcpy(&target[kHalf], target.data(), kHalf);
  EXPECT_THAT(trial.complaint(), HasSubstr("wrong result"));
}

TEST(MemcpyWork, CountsOnceOverALinkAndTwiceWithinAMemory) {
  const DeviceInfo gpu{.runs_simt = true, .peak_bytes_per_s = 1e12};
  const auto needs = [&](const Params& params) {
    return memcpy_workload::workload().needs(
        resolved(memcpy_workload::workload(), with(params, {{"bytes", 1000}}), gpu), gpu);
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

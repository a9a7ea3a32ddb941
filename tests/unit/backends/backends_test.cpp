#include "backends/backends.h"

#include <numeric>

#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/resource_limits.h"
#include "backends/cuda/nvidia_hardware.h"
#include "core/random.h"
#include "device/threads.h"
#include "support/support.h"

namespace gpubench::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Each;
using testing::HasSubstr;
using testing::Optional;

constexpr std::int64_t kGiB = 1 << 30;

// A mock of /proc and /sys, on a machine with 64 GiB available.
class MockMachine : public testing::Test {
 protected:
  MockMachine() {
    root.write("proc/meminfo",
               "MemTotal: 134217728 kB\nMemFree: 1024 kB\nMemAvailable:   67108864 kB\n");
  }

  void add_card(const std::string& address, const char* vendor, const char* kind,
                const std::string& driver) {
    const fs::path card = "sys/bus/pci/devices/" + address;
    root.write(card / "vendor", vendor);
    root.write(card / "class", kind);
    if (!driver.empty()) fs::create_symlink("../drivers/" + driver, root.path() / card / "driver");
  }
  [[nodiscard]] ResourceLimits limits() const { return read_resource_limits(root.path()); }

  TempFolder root;
};

TEST_F(MockMachine, WithoutLimitsAllAvailableMemoryCounts) {
  root.write("proc/self/cgroup", "0::/\n");
  root.write("sys/fs/cgroup/memory.max", "max\n");
  root.write("sys/fs/cgroup/cpu.max", "max 100000\n");
  EXPECT_EQ(limits().memory_bytes, 64 * kGiB);
  EXPECT_EQ(limits().processors, std::nullopt);
}

TEST_F(MockMachine, TheTightestOfTheEnclosingCgroupsApplies) {
  root.write("proc/self/cgroup", "0::/slurm/job/step\n");
  root.write("sys/fs/cgroup/slurm/memory.max", "2147483648\n");
  root.write("sys/fs/cgroup/slurm/cpu.max", "800000 100000\n");
  root.write("sys/fs/cgroup/slurm/job/memory.max", "4294967296\n");
  root.write("sys/fs/cgroup/slurm/job/step/cpu.max", "150000 100000\n");
  root.write("sys/fs/cgroup/slurm/other/memory.max", "4096\n");
  EXPECT_EQ(limits().memory_bytes, 2 * kGiB);
  EXPECT_EQ(limits().processors, 1.5);
}

TEST_F(MockMachine, VersionOneCgroupsAreReadWhereAContainerMountsThem) {
  root.write("proc/self/cgroup", "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1073741824\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(limits().memory_bytes, kGiB);
  EXPECT_EQ(limits().processors, 2);

  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(limits().memory_bytes, 64 * kGiB);
  EXPECT_EQ(limits().processors, std::nullopt);
}

TEST_F(MockMachine, WhatCannotBeReadIsUnknown) {
  root.write("proc/meminfo", "MemAvailable: plenty\n");
  root.write("proc/self/cgroup", "nonsense\n");
  EXPECT_EQ(limits().memory_bytes, std::nullopt);
  EXPECT_EQ(read_resource_limits(root.path() / "absent").processors, std::nullopt);
  EXPECT_EQ(cuda::find_gpu_without_driver(root.path()), std::nullopt);
}

TEST_F(MockMachine, OnlyAnUnclaimedNvidiaGpuCountsAsMissingItsDriver) {
  add_card("0000:01:00.0", "0x10de\n", "0x030200\n", "nvidia");
  add_card("0000:01:00.1", "0x10de\n", "0x040300\n", "");  // Its sound device.
  add_card("0000:02:00.0", "0x10de\n", "0x030000\n", "vfio-pci");
  add_card("0000:03:00.0", "0x1a03\n", "0x030000\n", "");  // A server's console.
  EXPECT_EQ(cuda::find_gpu_without_driver(root.path()), std::nullopt);
  add_card("0000:3b:00.0", "0x10de\n", "0x030200\n", "");
  EXPECT_THAT(cuda::find_gpu_without_driver(root.path()), Optional(HasSubstr("0000:3b:00.0")));
  EXPECT_TRUE(cuda::is_nvidia_pci_device("0000:3B:00.0", root.path()));
  EXPECT_FALSE(cuda::is_nvidia_pci_device("0000:03:00.0", root.path()));
}

TEST_F(MockMachine, NouveauIsNotADriverForCuda) {
  add_card("0000:01:00.0", "0x10de\n", "0x030000\n", "nouveau");
  EXPECT_THAT(cuda::find_gpu_without_driver(root.path()), Optional(HasSubstr("0000:01:00.0")));
}

TEST(CpuBackend, IsListedLastWithWhatTheProcessMayUse) {
  const Machine machine = list_devices();
  ASSERT_EQ(machine.back().devices.size(), 1);
  const DeviceInfo& cpu = machine.back().devices.front();
  EXPECT_EQ(cpu.id, "cpu");
  EXPECT_FALSE(cpu.is_gpu);
  EXPECT_GE(cpu.processors, 1);
  EXPECT_LE(cpu.processors, omp_get_num_procs());
  EXPECT_GT(cpu.host_memory_bytes, 0);
  EXPECT_NE(cpu.cache_bytes > 0, !cpu.notices.empty());
}

TEST(CpuBackend, ATeamsSharesCoverEveryItemOnce) {
  for (const int threads : {1, 2, 3, 7}) {
    for (const std::size_t count : {0, 1, 63, 64, 65, 1000}) {
      std::vector<int> visits(count);
      run_team(threads, [&](TeamMember member) {
        const auto [begin, end] = member.share(count, 64);
        EXPECT_TRUE(begin % 64 == 0 || begin == count);
        for (std::size_t i = begin; i < end; ++i) ++visits[i];
      });
      EXPECT_THAT(visits, Each(1)) << threads << " threads";
    }
  }
}

// Sends data through each pair of memories, without waiting in between.
void expect_copies_arrive(Device& device) {
  const std::shared_ptr<Stream> stream = device.make_stream();
  Random random(kDataSeed);
  std::vector<std::uint64_t> sent(125);
  for (const Memory from : {Memory::device, Memory::pinned, Memory::pageable}) {
    for (const Memory to : {Memory::device, Memory::pinned, Memory::pageable}) {
      for (std::uint64_t& word : sent) word = random.next();
      Buffer source = device.allocate(from, 1000);
      Buffer target = device.allocate(to, 1008);
      stream->write(source, 0, std::as_bytes(std::span(sent)));
      stream->fill(target, 0);
      stream->copy(target, source, 1000);
      std::vector<std::uint64_t> expected = sent;
      expected.push_back(0);
      EXPECT_EQ(stream->read<std::uint64_t>(target), expected);
      EXPECT_THROW(stream->copy(target, source, 1001), std::logic_error);
    }
  }
}

TEST(CpuBackend, CopiesArrive) {
  expect_copies_arrive(*open_device(list_cpu_devices().devices.front()));
}

class GpuBackend : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::optional<DeviceInfo> info = gpu_or_skip()) device = open_device(*info);
  }

  std::unique_ptr<Device> device;
};

TEST_F(GpuBackend, DescribesItsDevice) {
  const DeviceInfo& info = device->info();
  EXPECT_EQ(info.id, "cuda:0");
  EXPECT_EQ(info.vendor, Vendor::nvidia);
  EXPECT_THAT(info.arch, testing::MatchesRegex("sm_[0-9]{2,3}"));
  EXPECT_THAT(info.uuid, testing::MatchesRegex("GPU-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"));
  EXPECT_EQ(info.warp_size, 32);
  EXPECT_GT(info.cache_bytes, 0);
  EXPECT_GT(info.memory_bytes, info.cache_bytes);
  EXPECT_GT(info.host_memory_bytes, 0);
  EXPECT_THAT(info.notices, testing::IsEmpty());
  EXPECT_THAT(info.peers, Each(AllOf(testing::Gt(0), testing::Lt(info.gpu_count))));
}

TEST_F(GpuBackend, CopiesArrive) { expect_copies_arrive(*device); }

TEST_F(GpuBackend, TheHostWaitsForACopyBeforeItTouchesPinnedMemory) {
  const std::shared_ptr<Stream> stream = device->make_stream();
  Buffer on_device = device->allocate(Memory::device, 256);
  Buffer pinned = device->allocate(Memory::pinned, 256);
  std::ranges::fill(pinned.host(), std::byte{1});
  stream->copy(on_device, pinned, 256);
  std::ranges::fill(pinned.host(), std::byte{2});
  stream->copy(pinned, on_device, 256);
  const std::span<std::byte> arrived = pinned.host();
  EXPECT_EQ(std::ranges::count(arrived, std::byte{1}), 256);
}

TEST_F(GpuBackend, AGraphRunsWhenItIsLaunchedAndNotWhenItIsCaptured) {
  const std::shared_ptr<Stream> stream = device->make_stream();
  Buffer buffer = device->allocate(Memory::device, 16);
  stream->fill(buffer, 1);
  const std::unique_ptr<Graph> graph = stream->capture([&] { stream->fill(buffer, 2); });
  EXPECT_THAT(stream->read<std::uint8_t>(buffer), Each(1));
  graph->launch();
  EXPECT_THAT(stream->read<std::uint8_t>(buffer), Each(2));
}

TEST_F(GpuBackend, TooLargeAnAllocationFailsWithTheFigures) {
  EXPECT_THAT(failure_from(Failure::out_of_memory,
                           [&] { device->allocate(Memory::device, std::size_t{2} << 40U); }),
              AllOf(HasSubstr("2.00 TiB on cuda:0"), HasSubstr("is free")));
  expect_copies_arrive(*device);
}

TEST_F(GpuBackend, AnIndexThatNowMeansAnotherCardIsRefused) {
  DeviceInfo planned = device->info();
  planned.uuid = "GPU-removed";
  EXPECT_EQ(failure_from(Failure::device_unusable, [&] { open_device(planned); }),
            "GPU-removed is no longer cuda:0");
}

}  // namespace
}  // namespace gpubench::test

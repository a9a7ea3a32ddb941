// What every back end's streams and buffers must do. A mistake shows only while work is pending:
// the stand-ins run nothing until it is waited for, and other devices are given a backlog.
#include <algorithm>

#include "backends/backends.h"
#include "core/random.h"
#include "device/staging_pool.h"
#include "measure/pause.h"
#include "support/support.h"

namespace gpubench::test {
namespace {

using Bytes = std::vector<std::byte>;

constexpr std::array kMemories{Memory::device, Memory::pinned, Memory::pageable};
constexpr std::size_t kSize = 1000;

Bytes all(int value, std::size_t size = kSize) {
  Bytes bytes(size, static_cast<std::byte>(value));
  return bytes;
}

Bytes noise(std::size_t size, std::uint64_t seed) {
  Random random(seed);
  Bytes bytes(size);
  for (std::byte& each : bytes) each = static_cast<std::byte>(random.next());
  return bytes;
}

// A stream, and the means to keep it busy.
struct Lane {
  explicit Lane(Device& owner)
      : device(owner),
        stream(owner.make_stream()),
        pause(owner.info().runs_simt ? make_pause(owner, *stream) : nullptr) {}

  void fall_behind() const {
    if (pause) pause->enqueue(20e-3);
  }
  [[nodiscard]] Buffer holding(const Bytes& bytes, Memory memory = Memory::device) const {
    Buffer buffer = device.allocate(memory, bytes.size());
    stream->write(buffer, bytes);
    return buffer;
  }
  Stream* operator->() const { return stream.get(); }

  Device& device;
  std::shared_ptr<Stream> stream;
  std::unique_ptr<Pause> pause;
};

// The parameter says whether the device is the GPU under test, or the CPU.
class TransferContract : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    const std::optional<DeviceInfo> info =
        GetParam() ? gpu_or_skip() : list_backend("cpu").devices.front();
    if (info) device = open_device(*info);
  }

  // A peer where there is one. Elsewhere, a second stream has to stand for it.
  Device& far_device() {
    const std::vector<int>& peers = device->info().peers;
    return peers.empty() ? *device : device->open_peer(peers.front());
  }

  std::unique_ptr<Device> device;
};

TEST_P(TransferContract, CopiesOfAnySizeAndAlignmentTouchOnlyTheirRange) {
  const Lane lane(*device);
  const Bytes sent = noise(kSize, 1);
  for (const Memory from : kMemories) {
    for (const Memory to : kMemories) {
      Buffer source = lane.holding(sent, from);
      Buffer target = device->allocate(to, kSize);
      for (const auto& [to_offset, from_offset, bytes] :
           {std::tuple(0, 0, 1000), {1, 3, 517}, {999, 0, 1}, {7, 7, 0}, {1000, 1000, 0}}) {
        lane->fill(target, 0);
        lane->copy(BufferOffset(target, to_offset), BufferOffset(source, from_offset), bytes);
        Bytes expected = all(0);
        std::copy_n(sent.begin() + from_offset, bytes, expected.begin() + to_offset);
        EXPECT_EQ(lane->read(target), expected) << bytes << " bytes to offset " << to_offset;
      }
    }
  }
}

TEST_P(TransferContract, FillsOfAnySizeAndAlignmentTouchOnlyTheirRange) {
  const Lane lane(*device);
  for (const Memory memory : kMemories) {
    Buffer buffer = lane.holding(all(1), memory);
    lane->fill({buffer, 3}, 0xa5, 514);
    lane->fill({buffer, 5}, 7, 0);
    Bytes expected = all(1);
    std::fill_n(expected.begin() + 3, 514, std::byte{0xa5});
    EXPECT_EQ(lane->read(buffer), expected);
  }
}

TEST_P(TransferContract, EmptyBuffersWorkAndRangesThatDoNotFitAreRefused) {
  const Lane lane(*device);
  StagingPool pool(*device, 2, 64);
  Buffer buffer = lane.holding(all(1));
  for (const Memory memory : kMemories) {
    Buffer empty = lane.holding({}, memory);
    lane->fill(empty, 9);
    lane->copy_and_wait(buffer, empty, 0);
    pool.upload(*lane.stream, empty, {});
    pool.download(*lane.stream, {}, empty);
    EXPECT_THAT(lane->read(empty), testing::IsEmpty());
    EXPECT_THROW(lane->copy(buffer, empty, 1), std::logic_error);
  }
  EXPECT_THROW(lane->fill({buffer, kSize + 1}, 0, 0), std::logic_error);
  EXPECT_THROW(lane->copy({buffer, 9}, buffer, 10), std::logic_error);
  EXPECT_THROW(pool.upload(*lane.stream, {buffer, 1}, all(2)), std::logic_error);
  EXPECT_EQ(lane->read(buffer), all(1));
}

TEST_P(TransferContract, WorkRunsInOrderOnTheStreamThatItWasGiven) {
  const Lane before(*device);  // In case it is the first stream that wrongly gets the work,
  const Lane lane(*device);
  const Lane after(*device);  // or the latest.
  Buffer pinned = lane.holding(all(1), Memory::pinned);
  Buffer first = lane.holding(all(2));
  Buffer second = lane.holding(all(3));
  Buffer result = lane.holding(all(4), Memory::pinned);
  lane.fall_behind();
  lane->fill(second, 5);
  lane->copy(first, pinned, kSize);
  lane->fill(first, 6, 1);
  lane->copy(second, first, kSize);
  lane->copy(result, second, kSize);
  Bytes expected = all(1);
  expected.front() = std::byte{6};
  EXPECT_TRUE(std::ranges::equal(result.host(), expected));
}

TEST_P(TransferContract, TheWaitingFormsHaveEndedWhenTheyReturn) {
  const Lane lane(*device);
  const Lane witness(*device);
  Buffer source = lane.holding(all(1));
  Buffer target = lane.holding(all(2));
  lane.fall_behind();
  lane->copy_and_wait(target, source, kSize);
  EXPECT_EQ(witness->read(target), all(1));
  lane.fall_behind();
  lane->fill_and_wait(target, 3, kSize);
  EXPECT_EQ(witness->read(target), all(3));
}

TEST_P(TransferContract, PinnedMemoryIsNotReusedBeforeItsCopyEnds) {
  const Lane lane(*device);
  Buffer pinned = lane.holding(all(1), Memory::pinned);
  Buffer target = lane.holding(all(0));
  lane.fall_behind();
  lane->copy(target, pinned, kSize);
  std::ranges::fill(pinned.host(), std::byte{2});
  EXPECT_EQ(lane->read(target), all(1));
}

TEST_P(TransferContract, PinnedMemoryIsNotFreedBeforeItsCopyEnds) {
  const Lane lane(*device);
  Buffer target = lane.holding(all(0));
  {
    Buffer pinned = lane.holding(all(1), Memory::pinned);
    lane.fall_behind();
    lane->copy(target, pinned, kSize);
  }
  // An allocator is likely to hand out the same bytes.
  Buffer successor = device->allocate(Memory::pinned, kSize);
  std::ranges::fill(successor.host(), std::byte{2});
  EXPECT_EQ(lane->read(target), all(1));
}

TEST_P(TransferContract, TheSourceOfAStagedUploadMayBeOverwrittenAtOnce) {
  const Lane lane(*device);
  // Within one block, and then round the ring several times.
  for (const std::size_t bytes : {std::size_t{1}, std::size_t{64}, kSize - 3}) {
    Buffer target = lane.holding(all(0));
    Bytes source = noise(bytes, bytes);
    Bytes expected = all(0);
    std::ranges::copy(source, expected.begin() + 3);
    StagingPool pool(*device, 3, 64);
    lane.fall_behind();
    pool.upload(*lane.stream, {target, 3}, source);
    std::ranges::fill(source, std::byte{0xee});
    EXPECT_EQ(lane->read(target), expected) << bytes;
  }
}

TEST_P(TransferContract, AStagingBlockIsKeptUntilEvenAnotherStreamHasDoneWithIt) {
  const Lane slow(*device);
  const Lane quick(*device);
  Buffer first = slow.holding(all(0));
  Buffer second = quick.holding(all(0));
  {
    StagingPool pool(*device, 1, kSize);
    slow.fall_behind();
    pool.upload(*slow.stream, first, all(1));
    pool.upload(*quick.stream, second, all(2));
  }
  EXPECT_EQ(slow->read(first), all(1));
  EXPECT_EQ(quick->read(second), all(2));
}

TEST_P(TransferContract, AStagedDownloadHasArrivedWhenItReturns) {
  const Lane lane(*device);
  const Bytes sent = noise(kSize, 2);
  Buffer pinned = lane.holding(sent, Memory::pinned);
  Buffer source = lane.holding(all(0));
  StagingPool pool(*device, 3, 64);
  lane.fall_behind();
  lane->copy(source, pinned, kSize);
  Bytes arrived(kSize - 5);
  pool.download(*lane.stream, arrived, {source, 5});
  EXPECT_EQ(arrived, Bytes(sent.begin() + 5, sent.end()));
}

TEST_P(TransferContract, ACopyBetweenDevicesFollowsTheWorkOfTheOtherOne) {
  const Lane near(*device);
  const Lane far(far_device());
  Buffer source = far.holding(all(1));
  Buffer target = near.holding(all(0));
  far.fall_behind();
  far->fill(source, 2);
  near->wait_for(*far.stream->mark());
  near->copy(target, source, kSize);
  EXPECT_EQ(near->read(target), all(2));
}

TEST_P(TransferContract, ACopyBetweenDevicesPrecedesTheLaterWorkOfTheOtherOne) {
  const Lane near(*device);
  const Lane far(far_device());
  Buffer source = near.holding(all(1));
  Buffer target = far.holding(all(0));
  near.fall_behind();
  near->fill(source, 2);
  near->copy(target, source, kSize);
  far.stream->wait_for(*near->mark());
  EXPECT_EQ(far->read(target), all(2));
}

INSTANTIATE_TEST_SUITE_P(Cpu, TransferContract, testing::Values(false),
                         [](const auto& /*place*/) { return "native"; });
INSTANTIATE_TEST_SUITE_P(Gpu, TransferContract, testing::Values(true),
                         [](const auto& /*place*/) { return "simt"; });

}  // namespace
}  // namespace gpubench::test

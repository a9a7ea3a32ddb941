#include "core/random.h"
#include "kernels/user_kernel/checksum.h"
#include "workload_fixture.h"

namespace gpubench::test {
namespace {

class UserChecksum : public OnEachDevice {};

TEST_P(UserChecksum, IsTheHostsAndFollowsEveryByteAndItsPlace) {
  user_kernel::DeviceChecksum on_device(*device, *stream);
  Random random(kDataSeed);
  for (const std::size_t size : {1, 7, 8, 23, 4096, 70'003}) {
    std::vector<std::byte> bytes(size);
    for (std::byte& each : bytes) each = static_cast<std::byte>(random.below(256));
    const auto sum = [&] {
      Buffer buffer = device->upload(*stream, bytes);
      const std::uint64_t found = on_device.of(buffer.on<std::uint8_t>(*stream), size);
      EXPECT_EQ(found, user_kernel::checksum(bytes)) << size;
      return found;
    };
    std::uint64_t before = sum();
    for (const std::size_t at : {std::size_t{0}, size / 2, size - 1}) {
      bytes[at] ^= std::byte{0x80};
      const std::uint64_t after = sum();
      EXPECT_NE(std::exchange(before, after), after) << at << " of " << size;
    }
    if (size < 16) continue;
    std::swap_ranges(bytes.begin(), bytes.begin() + 8, bytes.begin() + 8);
    EXPECT_NE(sum(), before) << size;
  }
}

GPUBENCH_TEST_ON_EACH_DEVICE(UserChecksum);

}  // namespace
}  // namespace gpubench::test

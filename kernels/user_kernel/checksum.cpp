#include "kernels/user_kernel/checksum.h"

#include <atomic>
#include <cstring>
#include <numeric>
#include <vector>

#include "core/parallel.h"
#include "device/grid.h"

namespace gpubench::user_kernel {

std::uint64_t checksum(std::span<const std::byte> bytes) {
  constexpr std::size_t kWordBytes = sizeof(std::uint64_t);
  const std::size_t count = bytes.size() / kWordBytes;
  std::uint64_t rest = 0;
  for (const std::byte each : bytes.subspan(count * kWordBytes))
    rest = (rest << 8U) | std::to_integer<std::uint64_t>(each);
  std::atomic<std::uint64_t> total = checksum_term(rest, count);
  for_each_chunk(count, grain_for(3), [&](std::size_t begin, std::size_t end) {
    std::uint64_t sum = 0;
    for (std::size_t i = begin; i < end; ++i) {
      std::uint64_t word = 0;
      std::memcpy(&word, &bytes[i * kWordBytes], kWordBytes);
      sum += checksum_term(word, i);
    }
    total += sum;
  });
  return total;
}

std::uint64_t DeviceChecksum::of(const std::uint8_t* bytes, std::size_t size) {
  if (!device_.info().runs_simt) return checksum(std::as_bytes(std::span(bytes, size)));
  queue(bytes, size);
  const std::vector<std::uint64_t> sums = stream_.read<std::uint64_t>(sums_);
  return std::reduce(sums.begin(), sums.end());
}

void DeviceChecksum::queue(const std::uint8_t* bytes, std::size_t size) {
  if (!device_.info().runs_simt) return;
  if (sums_.size() == 0) {
    kernel_ = device_.load<ChecksumArgs>(user_kernel_image(), "user_checksum");
    sums_ = device_.allocate(Memory::device, kBlockThreads * sizeof(std::uint64_t));
  }
  const auto length = static_cast<std::int64_t>(size);
  stream_.fill(sums_, 0);
  stream_.launch(kernel_, striding_grid(device_.info(), length / 8),
                 {.bytes = bytes, .size = length, .sums = sums_.on<std::uint64_t>(stream_)});
}

}  // namespace gpubench::user_kernel

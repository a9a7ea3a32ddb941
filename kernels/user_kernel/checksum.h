// One checksum of bytes, on the host and on a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "device/device.h"
#include "kernels/user_kernel/args.h"

namespace gpubench::user_kernel {

std::uint64_t checksum(std::span<const std::byte> bytes);

// Sums a buffer where it is, at the speed of the device's memory and not that of a read-back.
class DeviceChecksum {
 public:
  DeviceChecksum(Device& device, Stream& stream) : device_(device), stream_(stream) {}

  // `bytes` is an address for kernels, and a multiple of 8. Waits for the stream.
  std::uint64_t of(const std::uint8_t* bytes, std::size_t size);
  // Only queues the reading, which leaves those bytes in a GPU's cache.
  void queue(const std::uint8_t* bytes, std::size_t size);

 private:
  Device& device_;
  Stream& stream_;
  Kernel<ChecksumArgs> kernel_;  // These two are made when first needed.
  Buffer sums_;
};

}  // namespace gpubench::user_kernel

// A range of bytes that a workload reads or writes, with poison around it to catch an overrun.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "device/device.h"
#include "kernels/common/contents.h"

namespace gpubench {

struct Placement {
  Memory memory = Memory::device;
  std::size_t offset = 0;  // From an address that is a multiple of 256.
  std::optional<int> numa_node;
  int threads = 0;  // Of the CPU's team that will use it, and so should touch it first.
};

class GuardedBuffer {
 public:
  static constexpr std::size_t kGuardBytes = 64;

  // `stream` is one of `device`. Work on other streams must have ended before any call but `place`
  // and `on`.
  GuardedBuffer(Device& device, Stream& stream, const Placement& placement, std::size_t bytes);

  [[nodiscard]] BufferOffset place() { return {buffer_, offset_}; }
  std::uint8_t* on(Stream& user) { return buffer_.on<std::uint8_t>(user) + offset_; }
  // Of memory that the host can address.
  std::span<std::byte> host() { return whole_on_host().subspan(offset_, bytes_); }

  void write(const Contents& contents);
  void poison();
  // `what` is a noun, such as "copy". Throws CaseFailure.
  void check(const Contents& expected, std::string_view what);

 private:
  std::span<std::byte> whole_on_host();
  BlockRange range();
  void check_guard(std::size_t start, std::size_t size, std::string_view what);
  [[noreturn]] void fail(std::int64_t offset, std::byte found, std::byte expected,
                         std::string_view what) const;

  Device& device_;
  Stream& stream_;
  bool on_host_;
  Memory memory_;
  std::size_t offset_;
  std::size_t bytes_;
  Buffer buffer_;
};

}  // namespace gpubench

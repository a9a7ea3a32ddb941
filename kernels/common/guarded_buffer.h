// A range of bytes that a workload reads or writes, between guard bands that show an overrun.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "device/device.h"
#include "kernels/common/contents.h"

namespace gpubench {

struct Placement {
  Memory memory = Memory::device;
  std::size_t offset = 0;  // From an address that is a multiple of 256.
  std::optional<int> numa_node;
  int threads = 0;  // Of the CPU's team that will use it, and so should touch it first.
};

// Placement::offset adds to the band before the range.
struct Guards {
  std::size_t before = 0;  // A multiple of 256, to keep the alignment.
  std::size_t after = 64;
  // Without it they hold poison, so that a load from them spoils the result. With it they hold
  // ordinary numbers of that seed, since arithmetic on poison would leave it as it was.
  std::optional<std::uint64_t> seed;
};

class GuardedBuffer {
 public:
  // `stream` is one of `device`. Work on other streams must have ended before any call but `place`
  // and `on`. The range and its guards are undefined until they are written or poisoned.
  GuardedBuffer(Device& device, Stream& stream, const Placement& placement, std::size_t bytes,
                const Guards& guards = {});

  [[nodiscard]] BufferOffset place() { return {buffer_, start_}; }
  std::uint8_t* on(Stream& user) { return buffer_.on<std::uint8_t>(user) + start_; }
  // Of memory that the host can address.
  std::span<std::byte> host() { return whole_on_host().subspan(start_, bytes_); }

  void write(const Contents& contents);
  void write_guards();
  // Poisons the range, and writes the guards.
  void poison();
  void read(const BlockVisitor& visit) { range().read(visit); }

  // A changed byte outside the range's first `used` bytes. The rest of it must have been poisoned.
  std::optional<WrongByte> find_overrun(std::size_t used);
  // The range and its guards. `what` is a noun, such as "copy". Throws CaseFailure.
  void check(const Contents& expected, std::string_view what);

 private:
  std::span<std::byte> whole_on_host();
  BlockRange range();
  [[nodiscard]] std::vector<std::byte> band(std::size_t size) const;
  std::optional<WrongByte> find_change(std::size_t at, std::span<const std::byte> expected);

  Device& device_;
  Stream& stream_;
  bool on_host_;
  Memory memory_;
  std::size_t start_;
  std::size_t bytes_;
  Guards guards_;
  Buffer buffer_;
};

}  // namespace gpubench

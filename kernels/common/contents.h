// Large ranges of bytes that are made and compared in pieces, so that nobody holds a copy of the
// whole.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "device/device.h"

namespace gpubench {

// Makes the bytes that belong at that offset. Pieces start at multiples of kContentsPiece and are
// no longer, so that one stays in the nearest cache. Threads call it at once.
using Contents = std::function<void(std::size_t offset, std::span<std::byte> piece)>;
inline constexpr std::size_t kContentsPiece = std::size_t{16} << 10U;

struct WrongByte {
  std::int64_t offset;  // From the start of the range, so it is negative before it.
  std::byte found;
  std::byte expected;
};

// Takes the bytes that lie at `offset`, and works on the calling thread.
std::optional<WrongByte> first_difference(const Contents& contents, std::size_t offset,
                                          std::span<const std::byte> bytes);

// Gets each block of a range, from any of the host's cores. The first exception in the range's
// order comes out.
using BlockVisitor = std::function<void(std::size_t offset, std::span<std::byte> block)>;

// A range of a buffer. One in a GPU's memory goes through two windows of pinned memory, so that the
// host works on one while the other is copied.
class BlockRange {
 public:
  explicit BlockRange(std::span<std::byte> on_host) : on_host_(on_host), bytes_(on_host.size()) {}
  // In Memory::device. `stream` is one of `device`, and its work so far comes first.
  BlockRange(Device& device, Stream& stream, BufferOffset start, std::size_t bytes);

  void write(const Contents& contents);
  void read(const BlockVisitor& visit);

 private:
  struct Remote {
    Device& device;
    Stream& stream;
    BufferOffset start;

    [[nodiscard]] BufferOffset at(std::size_t offset) const {
      return {start.buffer, start.offset + offset};
    }
  };

  std::optional<Remote> remote_;
  std::span<std::byte> on_host_;
  std::size_t bytes_;
};

}  // namespace gpubench

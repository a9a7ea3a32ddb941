#include "kernels/common/contents.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "core/arithmetic.h"
#include "core/parallel.h"

namespace gpubench {
namespace {

constexpr std::size_t kBlockBytes = 32 * kContentsPiece;

void for_each_block(std::size_t offset, std::span<std::byte> bytes, const BlockVisitor& visit) {
  for_each_chunk(bytes.size(), kBlockBytes, [&](std::size_t begin, std::size_t end) {
    visit(offset + begin, bytes.subspan(begin, end - begin));
  });
}

void make_contents(const Contents& contents, std::size_t offset, std::span<std::byte> bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += kContentsPiece) {
    contents(offset + at, bytes.subspan(at, std::min(kContentsPiece, bytes.size() - at)));
  }
}

// Two windows that take turns along a range.
class Windows {
 public:
  Windows(Device& device, std::size_t bytes) : bytes_(bytes), step_(step_for(bytes)) {
    // Pinning takes longer than it saves on one window.
    const Memory memory = bytes > step_ ? Memory::pinned : Memory::pageable;
    for (std::size_t offset = 0; offset < std::min(bytes, 2 * step_); offset += step_) {
      buffer(offset) = device.allocate(memory, size(offset));
      at(offset).host = buffer(offset).host();
    }
  }

  [[nodiscard]] std::size_t step() const { return step_; }
  // The rest are about the window for that offset in the range.
  [[nodiscard]] std::size_t size(std::size_t offset) const {
    return std::min(step_, bytes_ - offset);
  }
  Buffer& buffer(std::size_t offset) { return at(offset).buffer; }
  void mark_copy(std::size_t offset, Stream& stream) { at(offset).copied = stream.mark(); }
  // Once its latest copy has ended.
  std::span<std::byte> host(std::size_t offset) {
    if (at(offset).copied) at(offset).copied->wait();
    return at(offset).host.first(size(offset));
  }

 private:
  struct Window {
    Buffer buffer;
    std::span<std::byte> host;
    std::unique_ptr<Marker> copied;
  };

  // A large window keeps more cores busy, but takes longer to pin.
  static std::size_t step_for(std::size_t bytes) {
    return std::clamp(round_up(bytes / 64, kBlockBytes), 8 * kBlockBytes, 64 * kBlockBytes);
  }
  Window& at(std::size_t offset) { return windows_.at(offset / step_ % 2); }

  std::size_t bytes_;
  std::size_t step_;
  std::array<Window, 2> windows_;
};

}  // namespace

std::optional<WrongByte> first_difference(const Contents& contents, std::size_t offset,
                                          std::span<const std::byte> bytes) {
  alignas(64) std::array<std::byte, kContentsPiece> scratch{};
  for (std::size_t at = 0; at < bytes.size(); at += kContentsPiece) {
    const std::span right = std::span(scratch).first(std::min(kContentsPiece, bytes.size() - at));
    contents(offset + at, right);
    if (std::memcmp(&bytes[at], right.data(), right.size()) == 0) continue;
    const auto [expected, found] = std::ranges::mismatch(right, bytes.subspan(at));
    return WrongByte{static_cast<std::int64_t>(offset) + (found - bytes.begin()), *found,
                     *expected};
  }
  return std::nullopt;
}

BlockRange::BlockRange(Device& device, Stream& stream, BufferOffset start, std::size_t bytes)
    : bytes_(bytes) {
  start.buffer.check_range(start.offset, bytes);
  if (device.info().runs_simt) {
    remote_.emplace(Remote{device, stream, start});
  } else {
    on_host_ = {start.buffer.on(stream) + start.offset, bytes};
  }
}

void BlockRange::write(const Contents& contents) {
  const BlockVisitor make = std::bind_front(make_contents, std::cref(contents));
  if (!remote_) {
    for_each_block(0, on_host_, make);
    return;
  }
  Windows windows(remote_->device, bytes_);
  for (std::size_t offset = 0; offset < bytes_; offset += windows.step()) {
    for_each_block(offset, windows.host(offset), make);
    remote_->stream.copy(remote_->at(offset), windows.buffer(offset), windows.size(offset));
    windows.mark_copy(offset, remote_->stream);
  }
  remote_->stream.synchronize();
}

void BlockRange::read(const BlockVisitor& visit) {
  if (!remote_) {
    for_each_block(0, on_host_, visit);
    return;
  }
  Windows windows(remote_->device, bytes_);
  const auto fetch = [&, &remote = *remote_](std::size_t offset) {
    if (offset >= bytes_) return;
    remote.stream.copy(windows.buffer(offset), remote.at(offset), windows.size(offset));
    windows.mark_copy(offset, remote.stream);
  };
  fetch(0);
  for (std::size_t offset = 0; offset < bytes_; offset += windows.step()) {
    fetch(offset + windows.step());
    for_each_block(offset, windows.host(offset), visit);
  }
}

}  // namespace gpubench

#include "kernels/common/guarded_buffer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/heartbeat.h"
#include "core/parallel.h"
#include "core/random.h"
#include "kernels/common/first_touch.h"
#include "workload/workload.h"

namespace gpubench {

GuardedBuffer::GuardedBuffer(Device& device, Stream& stream, const Placement& placement,
                             std::size_t bytes, const Guards& guards)
    : device_(device),
      stream_(stream),
      on_host_(placement.memory != Memory::device || !device.info().runs_simt),
      memory_(placement.memory),
      start_(guards.before + placement.offset),
      bytes_(bytes),
      guards_(guards),
      buffer_(device.allocate(memory_, start_ + bytes + guards.after, placement.numa_node)) {
  if (placement.threads > 0) {
    touch_by_team(host(), placement.threads);
  } else if (memory_ == Memory::pageable) {
    touch_pages(host());  // Or they would lie wherever the threads that fill them happen to run.
  }
}

std::span<std::byte> GuardedBuffer::whole_on_host() {
  return memory_ == Memory::device ? std::span(buffer_.on(stream_), buffer_.size())
                                   : buffer_.host();
}

BlockRange GuardedBuffer::range() {
  return on_host_ ? BlockRange(host()) : BlockRange(device_, stream_, place(), bytes_);
}

void GuardedBuffer::write(const Contents& contents) {
  if (!on_host_ || !device_.info().is_gpu) {
    range().write(contents);
    return;
  }
  // A GPU will be timed as it reads these lines, so they must not be left in every core's cache.
  const std::span<std::byte> bytes = host();
  for (std::size_t offset = 0; offset < bytes_; offset += kContentsPiece) {
    contents(offset, bytes.subspan(offset, std::min(kContentsPiece, bytes_ - offset)));
    heartbeat();
  }
}

// With a seed, every other byte is from 0x40 to 0x43, which makes an ordinary number in every
// floating-point type.
std::vector<std::byte> GuardedBuffer::band(std::size_t size) const {
  std::vector bytes(size, std::byte{kPoison});
  if (!guards_.seed) return bytes;
  Random random(*guards_.seed);
  for (std::size_t i = 0; i < size; ++i) {
    bytes[i] = static_cast<std::byte>(i % 2 == 0 ? random.below(256) : 0x40 + random.below(4));
  }
  return bytes;
}

void GuardedBuffer::write_guards() {
  stream_.write(buffer_, band(start_));
  stream_.write({buffer_, start_ + bytes_}, band(guards_.after));
}

void GuardedBuffer::poison() {
  if (on_host_) {
    stream_.synchronize();
    const std::span<std::byte> whole = whole_on_host();
    for_each_chunk(whole.size(), std::size_t{2} << 20U, [&](std::size_t begin, std::size_t end) {
      std::memset(&whole[begin], kPoison, end - begin);
    });
  } else {
    constexpr std::size_t kBetweenBeats = std::size_t{1} << 30U;
    for (std::size_t offset = 0; offset < buffer_.size(); offset += kBetweenBeats) {
      stream_.fill_and_wait({buffer_, offset}, kPoison,
                            std::min(kBetweenBeats, buffer_.size() - offset));
      heartbeat();
    }
  }
  if (guards_.seed) write_guards();
}

std::optional<WrongByte> GuardedBuffer::find_change(std::size_t at,
                                                    std::span<const std::byte> expected) {
  if (expected.empty()) return std::nullopt;
  std::vector<std::byte> found(expected.size());
  if (on_host_) {
    stream_.synchronize();
    std::ranges::copy(whole_on_host().subspan(at, found.size()), found.begin());
  } else {
    stream_.read(found, {buffer_, at});
  }
  const auto [wrong, right] = std::ranges::mismatch(found, expected);
  if (wrong == found.end()) return std::nullopt;
  return WrongByte{
      static_cast<std::int64_t>(at) - static_cast<std::int64_t>(start_) + (wrong - found.begin()),
      *wrong, *right};
}

std::optional<WrongByte> GuardedBuffer::find_overrun(std::size_t used) {
  std::vector<std::byte> after = band(guards_.after);
  after.insert(after.begin(), bytes_ - used, std::byte{kPoison});
  if (const std::optional<WrongByte> wrong = find_change(start_ + used, after)) return wrong;
  return find_change(0, band(start_));
}

void GuardedBuffer::check(const Contents& expected, std::string_view what) {
  const auto fail = [&](const WrongByte& wrong) {
    throw CaseFailure(Failure::wrong_result,
                      fmt::format("wrong result: byte {} of a {}-byte {} is {:#04x}, not {:#04x}",
                                  wrong.offset, bytes_, what, std::to_integer<int>(wrong.found),
                                  std::to_integer<int>(wrong.expected)));
  };
  read([&](std::size_t offset, std::span<const std::byte> block) {
    if (const auto wrong = first_difference(expected, offset, block)) fail(*wrong);
  });
  if (const std::optional<WrongByte> wrong = find_overrun(bytes_)) fail(*wrong);
}

}  // namespace gpubench

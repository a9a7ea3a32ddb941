#include "measure/evictor.h"

#include <atomic>

#include "device/grid.h"
#include "device/threads.h"
#include "model/measure_settings.h"

namespace gpubench {
namespace {

constexpr std::size_t kLineWords = 64 / sizeof(std::uint64_t);

Buffer allocate_sweep(Device& device) {
  const auto bytes = static_cast<std::size_t>(cache_bytes_to_evict(device.info()));
  try {
    return device.allocate(Memory::device, 2 * bytes);
  } catch (const CaseFailure& failure) {
    if (failure.kind() != Failure::out_of_memory) throw;
    return device.allocate(Memory::device, bytes);
  }
}

// Every processor takes a share, since each has caches of its own. `visit` gets the first word of
// each line, and returns a value that depends on it.
template <typename Visit>
void for_each_line(Buffer& buffer, Stream& stream, int threads, const Visit& visit) {
  auto* words = buffer.on<std::uint64_t>(stream);
  const std::size_t lines = buffer.size() / sizeof(std::uint64_t) / kLineWords;
  std::atomic<std::uint64_t> kept;
  run_team(threads, [&](TeamMember member) {
    std::uint64_t sum = 0;
    const auto [begin, end] = member.share(lines);
    for (std::size_t line = begin; line < end; ++line) sum += visit(words[line * kLineWords], line);
    kept += sum;
  });
}

}  // namespace

Evictor::Evictor(Device& device, Stream& stream)
    : info_(device.info()), stream_(stream), buffer_(allocate_sweep(device)) {
  if (info_.runs_simt) {
    kernel_ = device.load<SweepArgs>(measure_image(), "measure_sweep");
    stream.fill(buffer_, 0);
  } else {
    // Pages that are untouched, or all alike, may be one page in memory.
    for_each_line(buffer_, stream, info_.processors,
                  [](std::uint64_t& word, std::size_t line) { return word = line; });
  }
  evict();  // Writes back what filling it left dirty.
}

void Evictor::evict() {
  if (info_.runs_simt) {
    const std::int64_t sectors = bytes() / kSectorBytes;
    stream_.launch(kernel_, striding_grid(info_, sectors),
                   {.words = buffer_.on<std::uint32_t>(stream_), .sectors = sectors});
  } else {
    for_each_line(buffer_, stream_, info_.processors,
                  [](std::uint64_t word, std::size_t /*line*/) { return word; });
  }
}

}  // namespace gpubench

#include "kernels/memcpy/pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/arithmetic.h"
#include "core/heartbeat.h"
#include "core/random.h"
#include "workload/workload.h"

namespace gpubench::copy {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{1} << 20U;

// Calls `visit(offset, bytes)` with the pattern's pieces, so that no copy of the whole is needed.
template <typename Visit>
void for_each_piece(std::size_t size, const Visit& visit) {
  constexpr std::uint64_t kNeverPoison = 0xfefefefefefefefeU;
  constexpr std::size_t kWord = sizeof(std::uint64_t);
  const Random random(kDataSeed);
  std::vector<std::uint64_t> words(ceil_div(std::min(size, kPieceBytes), kWord));
  for (std::size_t offset = 0; offset < size; offset += kPieceBytes) {
    for (std::size_t i = 0; i < words.size(); ++i) {
      words[i] = random.at((offset / kWord) + i) & kNeverPoison;
    }
    visit(offset,
          std::as_writable_bytes(std::span(words)).first(std::min(kPieceBytes, size - offset)));
    heartbeat();
  }
}

}  // namespace

void write_pattern(Stream& stream, Buffer& buffer) {
  for_each_piece(buffer.size(), [&](std::size_t offset, std::span<std::byte> piece) {
    stream.write({buffer, offset}, piece);
  });
}

void check_pattern(Stream& stream, Buffer& buffer, std::size_t bytes) {
  std::vector<std::byte> found;
  for_each_piece(buffer.size(), [&](std::size_t offset, std::span<std::byte> expected) {
    const std::size_t copied = std::min(bytes - std::min(bytes, offset), expected.size());
    std::ranges::fill(expected.subspan(copied), std::byte{kPoison});
    found.resize(expected.size());
    stream.read(found, {buffer, offset});
    if (std::memcmp(found.data(), expected.data(), found.size()) == 0) return;
    const auto [wrong, right] = std::ranges::mismatch(found, expected);
    throw CaseFailure(Failure::wrong_result,
                      fmt::format("wrong result: byte {} of a {}-byte copy is {:#04x}, not {:#04x}",
                                  offset + (wrong - found.begin()), bytes,
                                  std::to_integer<int>(*wrong), std::to_integer<int>(*right)));
  });
}

}  // namespace gpubench::copy

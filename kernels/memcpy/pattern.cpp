#include "kernels/memcpy/pattern.h"

#include <cstring>
#include <vector>

#include "core/random.h"

namespace gpubench::memcpy_workload {
namespace {

constexpr std::size_t kWord = sizeof(std::uint64_t);
constexpr std::size_t kRunBytes = std::size_t{256} << 10U;
static_assert(kRunBytes % kContentsPiece == 0);
constexpr std::uint64_t kNeverPoison = 0xfefefefefefefefeU;

const std::vector<std::uint64_t>& random_run() {
  static const std::vector<std::uint64_t> kWords = [] {
    const Random random(kDataSeed);
    std::vector<std::uint64_t> words(kRunBytes / kWord);
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = random.at(i) & kNeverPoison;
    return words;
  }();
  return kWords;
}

}  // namespace

// One random run under a key for each place, which is made as fast as it can be compared.
Contents pattern_for(std::size_t flow) {
  return [keys = Random(kDataSeed + 1 + flow)](std::size_t offset, std::span<std::byte> piece) {
    const std::uint64_t key = keys.at(offset / kRunBytes) & kNeverPoison;
    const std::uint64_t* const words = &random_run()[offset % kRunBytes / kWord];
    std::byte* const bytes = piece.data();
    const std::size_t whole = piece.size() / kWord;
    for (std::size_t i = 0; i < whole; ++i) {
      const std::uint64_t word = words[i] ^ key;
      std::memcpy(bytes + (i * kWord), &word, kWord);
    }
    if (const std::size_t rest = piece.size() % kWord; rest != 0) {
      const std::uint64_t word = words[whole] ^ key;
      std::memcpy(bytes + (whole * kWord), &word, rest);
    }
  };
}

}  // namespace gpubench::memcpy_workload

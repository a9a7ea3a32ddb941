// The CPU's kernel. It packs both factors as words, and then multiplies tiles that fit the caches.
// A word is a value in the type of the sums or, with bf16 dot products, two neighbouring bf16.
#pragma once

#include <atomic>
#include <cstdint>

#include "device/threads.h"
#include "kernels/gemm/problem.h"

namespace gpubench::gemm {

// A tile's part of A stays in the second cache, and a few lines of B in the first.
inline constexpr std::int64_t kBlockWords = 512;
inline constexpr std::int64_t kTileRows = 256;
inline constexpr std::int64_t kTileColumns = 192;
// The innermost loop takes this many columns, and at most this many rows.
inline constexpr std::int64_t kBandColumns = 6;
inline constexpr std::int64_t kMostPanelRows = 64;

// One product. The sizes of its scratch memory count words.
struct CpuProduct {
  const Problem& problem;
  bool is_paired;
  Operands operands;
  std::byte* packed_a;  // [block][panel][word][row of the panel]
  std::byte* packed_b;  // [block][column][kBlockWords]
  std::atomic<std::int64_t>& next_tile;

  [[nodiscard]] static std::int64_t packed_words(std::int64_t lines, std::int64_t words) {
    return round_up(lines, kMostPanelRows * 3) * round_up(words, kBlockWords);
  }
  // Each thread's own.
  static constexpr std::int64_t kOwnWords = kTileRows * kTileColumns;
};

// Every member of the team calls this; all have finished when it returns.
void run_product(const CpuProduct& product, std::byte* own_memory, TeamMember member);

}  // namespace gpubench::gemm

// The little of CUPTI's interface that tracing needs, so that building takes none of its headers.
// scripts/check-cupti holds it to the headers of each release.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gpubench::cupti {

// Releases have renamed these records many times, and only ever added to their ends:
//
//   CUDA          12.0  12.8  13.0  13.1  13.3  13.4  13.5
//   Kernel           9     9    10    11    12    13    13
//   Memcpy           5     6     6     6     6     7     7
//   MemcpyPtoP       4     4     4     4     4     4     5
//   Memset           4     4     4     4     4     5     5
inline constexpr std::uint32_t kOldestVersion = 18;       // CUDA 12.0.
inline constexpr std::uint32_t kNewestVersion = 139'999;  // Any CUDA 13.

inline constexpr int kSuccess = 0;
inline constexpr int kNoMoreRecords = 12;
inline constexpr int kMultipleSubscribers = 39;
inline constexpr std::uint32_t kFlushForced = 1;

// NOLINTNEXTLINE(performance-enum-size): as it is in a record.
enum class Kind : std::uint32_t {
  memcpy = 1,
  memset = 2,
  driver = 4,
  runtime = 5,
  concurrent_kernel = 10,
  peer_memcpy = 22,
};

// Offsets in a record, which starts with its kind.
struct WorkLayout {
  std::size_t start = 16;
  std::size_t end = 24;
  std::size_t device = 32;
  std::size_t stream = 40;
  std::size_t correlation = 44;
};

inline constexpr WorkLayout kKernelLayout{.device = 40, .stream = 48, .correlation = 92};
inline constexpr WorkLayout kCopyOrFillLayout;
inline constexpr WorkLayout kPeerCopyLayout{.correlation = 60};
inline constexpr std::size_t kKernelName = 104;
inline constexpr std::size_t kCallStart = 8;
inline constexpr std::size_t kCallCorrelation = 32;

}  // namespace gpubench::cupti

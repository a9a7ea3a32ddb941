// The parameters of the small kernels that timers, blockers and the cache sweep launch.
#pragma once

#include <cstdint>

#include "device/kernel_image.h"

namespace gpubench {

const KernelImage& measure_image();
// These need DeviceInfo::clock_ticks_per_s.
const KernelImage& clock_image();

struct StampArgs {
  std::uint64_t* ticks;
};

// In mapped host memory. Each word has one writer while a kernel runs, and guards no other data.
struct BlockerFlags {
  std::uint32_t opened;   // The host's: the latest ticket that may pass.
  std::uint32_t expired;  // The device's: a blocker gave up waiting.
};

struct BlockerArgs {
  BlockerFlags* flags;
  std::uint32_t ticket;
  std::uint64_t patience_ticks;
};

struct DelayArgs {
  std::uint64_t wait_ticks;
  std::uint32_t tick_ns;  // Rounded down.
  std::uint32_t nap_ns;   // Afterwards, and without reading the clock, so in steps below its tick.
};

struct SpinArgs {
  std::int64_t rounds;
  std::uint32_t* result;
};

// One word is read in each sector, the unit in which a cache is filled.
inline constexpr std::int64_t kSectorBytes = 32;

struct SweepArgs {
  std::uint32_t* words;  // All zero.
  std::int64_t sectors;
};

}  // namespace gpubench

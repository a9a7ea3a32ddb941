#include "device/simt.h"
#include "measure/kernel_args.h"

namespace gpubench {

// Each round needs the result of the last, and no compiler can shorten the chain.
GPUBENCH_DEVICE void spin(const SpinArgs& args) {
  std::uint32_t state = 1;
  for (std::int64_t round = 0; round < args.rounds; ++round) {
    state = (state ^ (state >> 15U)) * 0x2c1b3c6dU;
  }
  *args.result = state;
}

GPUBENCH_DEVICE void sweep(const SweepArgs& args) {
  constexpr std::int64_t kSectorWords = kSectorBytes / sizeof(std::uint32_t);
  const std::int64_t stride = simt::thread_count();
  std::uint32_t seen = 0;
#pragma unroll 4
  for (std::int64_t sector = simt::thread_index(); sector < args.sectors; sector += stride) {
    seen |= simt::load_through_last_level(args.words + (sector * kSectorWords));
  }
  if (seen != 0) args.words[1] = seen;  // Never, but the compiler must keep the loads.
}

GPUBENCH_KERNEL(measure_spin, SpinArgs, spin)
GPUBENCH_KERNEL(measure_sweep, SweepArgs, sweep)

}  // namespace gpubench

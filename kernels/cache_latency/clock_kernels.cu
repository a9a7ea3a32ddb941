// The chase, timed by the multiprocessor's cycle counter and the device's wall clock at once.
#include "kernels/cache_latency/simt_chase.h"

namespace gpubench::cache_latency {

template <bool kPastCaches>
GPUBENCH_DEVICE void chase_clocked(const ChaseArgs& args) {
  if (!get_ready(args)) return;
  Lapse& lapse = args.lapses[args.cursor->launches % kLapsesKept];
  const std::uint64_t ticks = simt::clock_ticks();
  const std::uint64_t cycles = simt::cycle_count();
  follow<kPastCaches>(args);
  const std::uint64_t ticks_after = simt::clock_ticks();
  lapse = {.cycles = simt::cycle_count() - cycles, .ticks = ticks_after - ticks};
}

GPUBENCH_KERNEL(chase_local_clocked, ChaseArgs, chase_clocked<false>)
GPUBENCH_KERNEL(chase_remote_clocked, ChaseArgs, chase_clocked<true>)

}  // namespace gpubench::cache_latency

// The chase on a GPU, for the kernels with clocks and those without.
#pragma once

#include "device/simt.h"
#include "kernels/cache_latency/args.h"

namespace gpubench::cache_latency {

GPUBENCH_DEVICE std::uint64_t* word_at(std::uint64_t address) {
  return reinterpret_cast<std::uint64_t*>(address);
}

// Leaves the caches as a lap that ended at the cursor would, hundreds of times sooner.
GPUBENCH_DEVICE void touch_lap(const ChaseArgs& args) {
  const Ring& ring = args.ring;
  std::uint64_t seen = 0;
  for (std::uint64_t i = simt::thread_in_block(); i < ring.nodes; i += simt::block_threads()) {
    seen |= simt::load_via_caches(word_at(ring.address_at(ring.wrap(args.step + i))));
  }
  if (seen % 2 != 0) args.cursor->trail = seen;  // Never, but the compiler must keep the loads.
}

// True for the one thread of the grid that chases.
GPUBENCH_DEVICE bool get_ready(const ChaseArgs& args) {
  if (simt::block_index() != args.chasing_block) return false;
  if (args.touch_first) {
    touch_lap(args);
    simt::block_barrier();
  }
  return simt::thread_in_block() == 0;
}

template <bool kPastCaches>
GPUBENCH_DEVICE std::uint64_t hop(std::uint64_t address) {
  return kPastCaches ? simt::load_past_caches(word_at(address))
                     : simt::load_via_caches(word_at(address));
}

template <bool kPastCaches>
GPUBENCH_DEVICE void follow(const ChaseArgs& args) {
  const Cursor start = *args.cursor;
  std::uint64_t address = start.address;
  std::uint64_t trail = 0;
#pragma unroll 1
  for (std::uint64_t legs = args.loads / kLoadsPerLeg; legs > 0; --legs) {
#pragma unroll
    for (std::uint64_t i = 0; i < kLoadsPerLeg; ++i) address = hop<kPastCaches>(address);
    trail += address;
  }
  for (std::uint64_t i = 0; i < args.loads % kLoadsPerLeg; ++i) address = hop<kPastCaches>(address);
  *args.cursor = {.address = address, .launches = start.launches + 1, .trail = trail + address};
}

}  // namespace gpubench::cache_latency

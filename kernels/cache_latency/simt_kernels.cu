#include "kernels/cache_latency/simt_chase.h"

namespace gpubench::cache_latency {

GPUBENCH_DEVICE void link_nodes(const Ring& ring) {
  const auto threads = static_cast<std::uint64_t>(simt::thread_count());
  for (auto step = static_cast<std::uint64_t>(simt::thread_index()); step < ring.nodes;
       step += threads) {
    *word_at(ring.address_at(step)) = ring.address_at(ring.wrap(step + 1));
  }
}

template <bool kPastCaches>
GPUBENCH_DEVICE void chase_unclocked(const ChaseArgs& args) {
  if (get_ready(args)) follow<kPastCaches>(args);
}

GPUBENCH_KERNEL(chase_link, Ring, link_nodes)
GPUBENCH_KERNEL(chase_touch, ChaseArgs, touch_lap)
GPUBENCH_KERNEL(chase_local, ChaseArgs, chase_unclocked<false>)
GPUBENCH_KERNEL(chase_remote, ChaseArgs, chase_unclocked<true>)

}  // namespace gpubench::cache_latency

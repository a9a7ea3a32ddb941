// A stable radix sort and its scan, for any warp size. A pass is three launches, and within each no
// thread reads global memory that another writes.
#pragma once

#include "device/simt.h"
#include "kernels/cache_lookup/args.h"

namespace gpubench::cache_lookup {

template <int kWarp>
struct Warp {
  int lane = static_cast<int>(simt::thread_in_block() % kWarp);
  int index = static_cast<int>(simt::thread_index() / kWarp);
  int count = static_cast<int>(simt::thread_count() / kWarp);
};

// Gives each lane `carry` plus the values of the lanes before it, and adds them all to `carry`.
template <int kWarp>
GPUBENCH_DEVICE std::uint32_t scan(int lane, std::uint32_t value, std::uint32_t& carry) {
  std::uint32_t sum = value;
#pragma unroll
  for (int reach = 1; reach < kWarp; reach *= 2) {
    const std::uint32_t lower = simt::shuffle(sum, lane >= reach ? lane - reach : lane);
    if (lane >= reach) sum += lower;
  }
  const std::uint32_t before = carry + sum - value;
  carry += simt::shuffle(sum, kWarp - 1);
  return before;
}

struct DigitCounters {
  std::uint32_t of_warp[kSortWarps][kDigits];
};

// Advances each digit's counter over the warp's tile. With kMoves, an entry goes where it stood.
template <int kWarp, bool kMoves>
GPUBENCH_DEVICE void tally_tile(const SortArgs& args, std::uint32_t* counters) {
  const Warp<kWarp> warp;
  const int first_of_block = warp.index / kSortWarps * kSortWarps * kSortTurns * kWarp;
  simt::block_barrier();
  for (int turn = 0; turn < kSortTurns && first_of_block + (turn * kWarp) < args.entries; ++turn) {
    const int at = (((warp.index * kSortTurns) + turn) * kWarp) + warp.lane;
    const bool present = at < args.entries;
    const std::uint64_t entry = present ? args.from[at] : 0;
    const auto digit = static_cast<unsigned>(entry >> args.shift) % kDigits;
    simt::LaneMask alike = simt::ballot(present);
#pragma unroll
    for (unsigned bit = 0; bit < kDigitBits; ++bit) {
      const bool is_set = ((digit >> bit) & 1U) != 0;
      const simt::LaneMask set = simt::ballot(is_set);
      alike &= is_set ? set : ~set;
    }
    const int leader = present ? simt::first_lane(alike) : warp.lane;
    std::uint32_t place = 0;
    if (present && warp.lane == leader) {
      place = counters[digit];
      counters[digit] = place + simt::count_lanes(alike);
    }
    if constexpr (kMoves) {
      place = simt::shuffle(place, leader) +
              simt::count_lanes(alike & ((simt::LaneMask{1} << warp.lane) - 1));
      if (present) args.to[place] = entry;
    }
    simt::block_barrier();  // Another lane may lead this digit next.
  }
}

template <int kWarp>
GPUBENCH_DEVICE void count_digits(const SortArgs& args) {
  const Warp<kWarp> warp;
  std::uint32_t* counters = simt::block_shared<DigitCounters>().of_warp[warp.index % kSortWarps];
  for (int digit = warp.lane; digit < kDigits; digit += kWarp) counters[digit] = 0;
  tally_tile<kWarp, false>(args, counters);
  for (int digit = warp.lane; digit < kDigits && args.tiles > warp.index; digit += kWarp) {
    args.counts[(std::int64_t{digit} * args.tiles) + warp.index] = counters[digit];
  }
}

// A warp for each digit turns the tiles' counts into those of all earlier tiles.
template <int kWarp>
GPUBENCH_DEVICE void scan_counts(const SortArgs& args) {
  const Warp<kWarp> warp;
  for (int digit = warp.index; digit < kDigits; digit += warp.count) {
    std::uint32_t* counts = args.counts + (std::int64_t{digit} * args.tiles);
    std::uint32_t total = 0;
    for (int tile = warp.lane; tile - warp.lane < args.tiles; tile += kWarp) {
      const std::uint32_t before =
          scan<kWarp>(warp.lane, tile < args.tiles ? counts[tile] : 0, total);
      if (tile < args.tiles) counts[tile] = before;
    }
    if (warp.lane == 0) args.totals[digit] = total;
  }
}

template <int kWarp>
GPUBENCH_DEVICE void move_entries(const SortArgs& args) {
  const Warp<kWarp> warp;
  std::uint32_t* counters = simt::block_shared<DigitCounters>().of_warp[warp.index % kSortWarps];
  std::uint32_t lower = 0;
  for (int digit = warp.lane; digit < kDigits; digit += kWarp) {
    counters[digit] =
        scan<kWarp>(warp.lane, args.totals[digit], lower) +
        (args.tiles > warp.index ? args.counts[(std::int64_t{digit} * args.tiles) + warp.index]
                                 : 0);
  }
  tally_tile<kWarp, true>(args, counters);
}

}  // namespace gpubench::cache_lookup

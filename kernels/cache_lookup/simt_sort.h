// A sort in four launches, however many bits the entries have. Three deal the entries into buckets
// by their highest bits. In the fourth, a block sorts each bucket by the other bits. Within a
// launch, no block reads global memory that another writes.
#pragma once

#include "kernels/cache_lookup/simt_tile.h"

namespace gpubench::cache_lookup {

struct BucketOf {
  const SortArgs& args;
  GPUBENCH_DEVICE unsigned operator()(std::uint64_t entry) const {
    return entry == args.pruned ? args.buckets : static_cast<unsigned>(entry >> args.low_bits);
  }
};

struct DigitAt {
  unsigned shift;
  GPUBENCH_DEVICE unsigned operator()(std::uint64_t entry) const {
    return static_cast<unsigned>(entry >> shift) % kDigits;
  }
};

template <int kWarp>
GPUBENCH_DEVICE void load_own_tile(const SortArgs& args, Tile<kWarp>& tile) {
  const int first = static_cast<int>(simt::block_index()) * Tile<kWarp>::kCapacity;
  tile.load(args.listed + first, args.entries - first);
}

// A block for each tile.
template <int kWarp>
GPUBENCH_DEVICE void count_buckets(const SortArgs& args) {
  Tile<kWarp> tile;
  load_own_tile(args, tile);
  tile.rank(BucketOf{args});
  typename Tile<kWarp>::PerDigit counts{};
  tile.add_counts(counts);
#pragma unroll
  for (int nth = 0; nth < Tile<kWarp>::kOwnDigits; ++nth) {
    const int bucket = tile.own_digit(nth);
    if (bucket <= args.buckets) args.counts_of(bucket)[simt::block_index()] = counts.at[nth];
  }
}

// A block for each bucket turns the tiles' counts into those of all earlier tiles.
template <int kWarp>
GPUBENCH_DEVICE void scan_counts(const SortArgs& args) {
  constexpr int kThreads = Tile<kWarp>::kThreads;
  const int thread = static_cast<int>(simt::thread_in_block());
  std::uint32_t* const counts = args.counts_of(static_cast<int>(simt::block_index()));
  const int share = (args.tiles + kThreads - 1) / kThreads;
  const int first = thread * share;
  const int end = first + share < args.tiles ? first + share : args.tiles;
  std::uint32_t own = 0;
#pragma unroll 4
  for (int tile = first; tile < end; ++tile) own += counts[tile];
  std::uint32_t sum = Tile<kWarp>().sum_before(own);
#pragma unroll 4
  for (int tile = first; tile < end; ++tile) {
    const std::uint32_t count = counts[tile];
    counts[tile] = sum;
    sum += count;
  }
  if (thread == kThreads - 1) args.totals[simt::block_index()] = sum;
}

// A block for each tile.
template <int kWarp>
GPUBENCH_DEVICE void deal_entries(const SortArgs& args) {
  Tile<kWarp> tile;
  load_own_tile(args, tile);
  typename Tile<kWarp>::PerDigit totals{};
  typename Tile<kWarp>::PerDigit places{};
#pragma unroll
  for (int nth = 0; nth < Tile<kWarp>::kOwnDigits; ++nth) {
    const int bucket = tile.own_digit(nth);
    if (bucket > args.buckets) continue;
    totals.at[nth] = args.totals[bucket];
    places.at[nth] = args.counts_of(bucket)[simt::block_index()];
  }
  tile.rank(BucketOf{args});
  const auto starts = tile.starts_of(totals);
#pragma unroll
  for (int nth = 0; nth < Tile<kWarp>::kOwnDigits; ++nth) {
    places.at[nth] += starts.at[nth];
    if (simt::block_index() == 0) args.starts[tile.own_digit(nth)] = starts.at[nth];
  }
  tile.move(BucketOf{args}, places, args.dealt);
}

// One pass over a bucket. One that fits in a tile is read once, and a longer one twice.
template <int kWarp>
GPUBENCH_DEVICE void sort_by_digit(Tile<kWarp>& tile, DigitAt digit_at, const std::uint64_t* from,
                                   int count, std::uint64_t* to) {
  constexpr int kCapacity = Tile<kWarp>::kCapacity;
  typename Tile<kWarp>::PerDigit places{};
  const int tiles = (count + kCapacity - 1) / kCapacity;
  // Counting goes backwards, so it ends with the first tile ranked and ready to move.
  for (int step = 1 - tiles; step < tiles; ++step) {
    const int first = (step < 0 ? -step : step) * kCapacity;
    tile.load(from + first, count - first);
    tile.rank(digit_at);
    if (step <= 0) tile.add_counts(places);
    if (step == 0) places = tile.starts_of(places);
    if (step >= 0) tile.move(digit_at, places, to);
  }
}

// A block for each bucket.
template <int kWarp>
GPUBENCH_DEVICE void sort_buckets(const SortArgs& args) {
  Tile<kWarp> tile;
  const std::uint32_t start = args.starts[simt::block_index()];
  const auto count = static_cast<int>(args.totals[simt::block_index()]);
  for (unsigned pass = 0; pass < args.passes(); ++pass) {
    sort_by_digit(tile, DigitAt{pass * kDigitBits}, args.after(pass) + start, count,
                  args.after(pass + 1) + start);
  }
  // Pruned indices may be most of a batch. Their entries are equal, so all blocks just write them.
  for (std::int64_t at = args.starts[args.buckets] + simt::thread_index(); at < args.entries;
       at += simt::thread_count()) {
    args.after(args.passes())[at] = args.pruned;
  }
}

}  // namespace gpubench::cache_lookup

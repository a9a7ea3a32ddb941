// A batch is listed and sorted, its sets are filled, every index is located, and the bags are
// pooled. Within a launch no block reads global memory that another writes, so no fence is needed.
#include "kernels/cache_lookup/simt_pool.h"
#include "kernels/cache_lookup/simt_sort.h"

namespace gpubench::cache_lookup {

template <int kWarp>
struct Warp {
  int lane = static_cast<int>(simt::thread_in_block() % kWarp);
  int index = static_cast<int>(simt::thread_index() / kWarp);
  int count = static_cast<int>(simt::thread_count() / kWarp);
};

GPUBENCH_DEVICE void add_once(int lane, std::uint64_t& counter, int amount) {
  if (lane == 0 && amount != 0) simt::atomic_add(&counter, amount);
}

GPUBENCH_DEVICE void list_entries(const CacheArgs& args) {
  if (simt::thread_index() == 0) {
    ++args.tally->calls;
    args.tally->requested_indices += args.batch.positions;
  }
  for (std::int64_t at = simt::thread_index(); at < args.batch.positions;
       at += simt::thread_count()) {
    const int position = static_cast<int>(at);
    const std::int64_t key = args.key_at(args.table_at(position), position);
    args.entries[position] = args.entry_for(key);
    if (key >= 0 && args.geometry.policy == Policy::lfu) simt::atomic_add(&args.uses[key], 1);
  }
}

// One warp fills one set, with a lane on each way. Under either policy the strongest miss
// challenges the weakest resident, and so on, and wins unless it is weaker. Under LFU strength is
// the count of uses. Under LRU it is the time of last use, and a miss beats all that this batch has
// not used.
template <int kWarp>
class SetFilling {
 public:
  int distinct = 0;
  int misses = 0;

  GPUBENCH_DEVICE SetFilling(const CacheArgs& args, int lane, int set)
      : args_(args),
        lane_(lane),
        set_(set),
        first_slot_(std::int64_t{set} * args.geometry.ways),
        by_uses_(args.geometry.policy == Policy::lfu),
        tag_(lane < args.geometry.ways ? args.tags[first_slot_ + lane] : -1) {}

  // Goes through the set's entries, which start there.
  GPUBENCH_DEVICE void probe(int first) {
    for (int at = first + lane_;; at += kWarp) {
      const std::uint64_t entry = at < args_.batch.positions ? args_.entries[at] : 0;
      const bool inside = at < args_.batch.positions && args_.set_in(entry) == set_;
      const bool fresh = inside && (at == first || args_.entries[at - 1] != entry);
      const std::int64_t own_key = args_.key_in(entry);
      const std::int64_t own_strength =
          fresh && by_uses_ ? static_cast<std::int64_t>(args_.uses[own_key]) : args_.time - 1;
      for (simt::LaneMask left = simt::ballot(fresh); left != 0; left &= left - 1, ++distinct) {
        const std::int64_t key = simt::shuffle(own_key, simt::first_lane(left));
        hit_ = hit_ || tag_ == key;
        if (simt::ballot(tag_ == key) == 0)
          rank_miss(key, simt::shuffle(own_strength, simt::first_lane(left)));
      }
      if (simt::count_lanes(simt::ballot(inside)) < kWarp) break;
    }
    if (hit_ && !by_uses_) args_.stamps[first_slot_ + lane_] = args_.time;
  }

  // Returns how many misses found room.
  [[nodiscard]] GPUBENCH_DEVICE int insert() const {
    const std::int64_t own = residents_strength();
    int rank = 0;  // The weakest first, and the lowest way among equals.
    for (int other = 0; other < kWarp; ++other) {
      const std::int64_t theirs = simt::shuffle(own, other);
      rank += theirs < own || (theirs == own && other < lane_) ? 1 : 0;
    }
    const std::int64_t challenger = simt::shuffle(miss_key_, rank);
    const bool evicted = own <= simt::shuffle(miss_strength_, rank) && rank < misses;
    if (evicted) {
      args_.tags[first_slot_ + lane_] = challenger;
      if (!by_uses_) args_.stamps[first_slot_ + lane_] = args_.time;
    }
    const int inserted = simt::count_lanes(simt::ballot(evicted));
    int way_of_miss = 0;
    for (int nth = 0; nth < inserted; ++nth) {
      const int way = simt::first_lane(simt::ballot(rank == nth));
      if (lane_ == nth) way_of_miss = way;
    }
    fetch_rows(inserted, way_of_miss);
    return inserted;
  }

 private:
  // Lane n keeps the nth strongest. Keys come in ascending order, so the lower wins a tie.
  GPUBENCH_DEVICE void rank_miss(std::int64_t key, std::int64_t strength) {
    ++misses;
    const std::int64_t key_above = simt::shuffle(miss_key_, lane_ == 0 ? 0 : lane_ - 1);
    const std::int64_t strength_above = simt::shuffle(miss_strength_, lane_ == 0 ? 0 : lane_ - 1);
    if (strength <= miss_strength_) return;
    const bool moves_down = lane_ > 0 && strength > strength_above;
    miss_key_ = moves_down ? key_above : key;
    miss_strength_ = moves_down ? strength_above : strength;
  }

  [[nodiscard]] GPUBENCH_DEVICE std::int64_t residents_strength() const {
    if (lane_ >= args_.geometry.ways) return INT64_MAX;
    if (by_uses_) return tag_ < 0 ? -1 : static_cast<std::int64_t>(args_.uses[tag_]);
    return args_.stamps[first_slot_ + lane_];
  }

  // Short rows share a load, since each one waits for the host.
  GPUBENCH_DEVICE void fetch_rows(int rows, int way_of_miss) const {
    const int words = args_.geometry.row_bytes / static_cast<int>(sizeof(simt::Bytes16));
    for (int item = lane_; item - lane_ < rows * words; item += kWarp) {
      const int nth = item < rows * words ? item / words : 0;
      const std::int64_t key = simt::shuffle(miss_key_, nth);
      const std::int64_t slot = first_slot_ + simt::shuffle(way_of_miss, nth);
      if (item >= rows * words) continue;
      reinterpret_cast<simt::Bytes16*>(args_.lines)[(slot * words) + (item % words)] =
          reinterpret_cast<const simt::Bytes16*>(args_.table)[(key * words) + (item % words)];
    }
  }

  const CacheArgs& args_;
  int lane_;
  int set_;
  std::int64_t first_slot_;
  bool by_uses_;
  std::int64_t tag_;
  bool hit_ = false;
  std::int64_t miss_key_ = -1;
  std::int64_t miss_strength_ = -1;
};

// Each warp fills the sets whose entries start among its own.
template <int kWarp>
GPUBENCH_DEVICE void fill_sets(const CacheArgs& args) {
  const Warp<kWarp> warp;
  int distinct = 0;
  int misses = 0;
  int inserted = 0;
  for (int base = warp.index * kWarp; base < args.batch.positions; base += warp.count * kWarp) {
    const int at = base + warp.lane;
    const int own_set = at < args.batch.positions ? args.set_in(args.entries[at]) : -1;
    const bool starts = own_set >= 0 && (at == 0 || args.set_in(args.entries[at - 1]) != own_set);
    for (simt::LaneMask left = simt::ballot(starts); left != 0; left &= left - 1) {
      const int set = simt::shuffle(own_set, simt::first_lane(left));
      if (set == args.geometry.sets) {
        ++distinct;
        continue;
      }
      SetFilling<kWarp> filling(args, warp.lane, set);
      filling.probe(base + simt::first_lane(left));
      distinct += filling.distinct;
      misses += filling.misses;
      if (filling.misses > 0) inserted += filling.insert();
    }
  }
  add_once(warp.lane, args.tally->unique_indices, distinct);
  add_once(warp.lane, args.tally->unique_misses, misses);
  add_once(warp.lane, args.tally->conflict_unique_misses, misses - inserted);
}

// The warp probes for one lane's index at a time: one coalesced read and one ballot.
template <int kWarp>
GPUBENCH_DEVICE void locate(const CacheArgs& args) {
  constexpr int kInFlight = 4;
  const Warp<kWarp> warp;
  const int ways = args.geometry.ways;
  int absent = 0;
  for (int base = warp.index * kWarp; base < args.batch.positions; base += warp.count * kWarp) {
    const int position = base + warp.lane;
    const std::int64_t key =
        position < args.batch.positions ? args.key_at(args.table_at(position), position) : -1;
    const int first_slot = key < 0 ? -1 : args.geometry.set_of(key) * ways;
    int slot = -1;
    for (int first = 0; first < kWarp && base + first < args.batch.positions; first += kInFlight) {
      std::int64_t tags[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        const int theirs = simt::shuffle(first_slot, first + i);
        tags[i] = theirs >= 0 && warp.lane < ways ? args.tags[theirs + warp.lane] : -2;
      }
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        const int way = simt::first_lane(simt::ballot(tags[i] == simt::shuffle(key, first + i)));
        if (warp.lane == first + i && way >= 0) slot = first_slot + way;
      }
    }
    if (position < args.batch.positions) args.locations[position] = slot;
    absent += simt::count_lanes(simt::ballot(key >= 0 && slot < 0));
  }
  add_once(warp.lane, args.tally->conflict_misses, absent);
}

GPUBENCH_KERNEL(cache_list_entries, CacheArgs, list_entries)
GPUBENCH_BOUNDED_KERNEL(cache_count_buckets, kMostSortThreads, SortArgs, count_buckets<kWarp>)
GPUBENCH_BOUNDED_KERNEL(cache_scan_counts, kMostSortThreads, SortArgs, scan_counts<kWarp>)
GPUBENCH_BOUNDED_KERNEL(cache_deal_entries, kMostSortThreads, SortArgs, deal_entries<kWarp>)
GPUBENCH_BOUNDED_KERNEL(cache_sort_buckets, kMostSortThreads, SortArgs, sort_buckets<kWarp>)
GPUBENCH_KERNEL(cache_fill_sets, CacheArgs, fill_sets<kWarp>)
GPUBENCH_KERNEL(cache_locate, CacheArgs, locate<kWarp>)
GPUBENCH_BOUNDED_KERNEL(cache_pool_fp32, kPoolThreads, CacheArgs, pool<kWarp, Format::fp32>)
GPUBENCH_BOUNDED_KERNEL(cache_pool_fp16, kPoolThreads, CacheArgs, pool<kWarp, Format::fp16>)
GPUBENCH_BOUNDED_KERNEL(cache_pool_fp8, kPoolThreads, CacheArgs, pool<kWarp, Format::fp8>)
GPUBENCH_BOUNDED_KERNEL(cache_pool_int8, kPoolThreads, CacheArgs, pool<kWarp, Format::int8>)
GPUBENCH_BOUNDED_KERNEL(cache_pool_int4, kPoolThreads, CacheArgs, pool<kWarp, Format::int4>)
GPUBENCH_BOUNDED_KERNEL(cache_pool_int2, kPoolThreads, CacheArgs, pool<kWarp, Format::int2>)

}  // namespace gpubench::cache_lookup

// One batch is four launches: find misses, insert them, locate every index, pool. Within a launch,
// no thread reads what another writes except through one atomic exchange, so no fence is needed.
#include "device/simt.h"
#include "kernels/cache_lookup/args.h"

namespace gpubench::cache {

template <int kWarp>
struct Warp {
  int lane = static_cast<int>(simt::thread_in_block() % kWarp);
  int index = static_cast<int>(simt::thread_index() / kWarp);
  int count = static_cast<int>(simt::thread_count() / kWarp);
};

// Each lane that is `asking` gets the slot that holds its key, or -1. The warp probes for one lane
// at a time, with one lane on each way: one coalesced read and one ballot.
template <int kWarp>
GPUBENCH_DEVICE int probe(const CacheArgs& args, int lane, bool asking, std::int64_t key, int set) {
  const int ways = args.geometry.ways;
  int slot = -1;
  for (simt::LaneMask waiting = simt::ballot(asking); waiting != 0; waiting &= waiting - 1) {
    const int asker = simt::first_lane(waiting);
    const std::int64_t wanted = simt::shuffle(key, asker);
    const int first_slot = simt::shuffle(set, asker) * ways;
    const int way =
        simt::first_lane(simt::ballot(lane < ways && args.tags[first_slot + lane] == wanted));
    if (lane == asker && way >= 0) slot = first_slot + way;
  }
  return slot;
}

GPUBENCH_DEVICE void add_once(int lane, std::uint64_t& counter, int amount) {
  if (lane == 0 && amount != 0) simt::atomic_add(&counter, amount);
}

template <int kWarp>
GPUBENCH_DEVICE void find_misses(const CacheArgs& args) {
  const Warp<kWarp> warp;
  const int positions = args.geometry.positions();
  int unique = 0;
  int misses = 0;
  for (int base = warp.index * kWarp; base < positions; base += warp.count * kWarp) {
    const int position = base + warp.lane;
    const bool present = position < positions;
    const std::int64_t key = present ? args.key_at(position) : 0;
    const int set = args.geometry.set_of(key);
    const bool first =
        present && simt::atomic_exchange(&args.last_seen[key], args.time) != args.time;
    const int slot = probe<kWarp>(args, warp.lane, first, key, set);
    if (slot >= 0) {
      args.stamps[slot] = args.time;
    } else if (first) {
      args.next_miss[position] = simt::atomic_exchange(&args.first_miss[set], position);
    }
    unique += simt::count_lanes(simt::ballot(first));
    misses += simt::count_lanes(simt::ballot(first && slot < 0));
  }
  add_once(warp.lane, args.tally->unique_indices, unique);
  add_once(warp.lane, args.tally->unique_misses, misses);
  if (warp.index == 0) {
    add_once(warp.lane, args.tally->calls, 1);
    add_once(warp.lane, args.tally->requested_indices, positions);
  }
}

// Fills one set, and returns how many of its misses found no room.
template <int kWarp>
GPUBENCH_DEVICE int fill_set(const CacheArgs& args, int lane, int set, int head) {
  // The list's order is up to the scheduler. Lane n ends with the nth lowest key whatever it was.
  std::int64_t candidate = INT64_MAX;
  int misses = 0;
  for (int position = head; position >= 0; position = args.next_miss[position], ++misses) {
    const std::int64_t key = args.key_at(position);
    const std::int64_t lower = simt::shuffle(candidate, lane == 0 ? 0 : lane - 1);
    if (key < candidate) candidate = lane > 0 && key < lower ? lower : key;
  }

  const Geometry& geometry = args.geometry;
  const std::int64_t first_slot = std::int64_t{set} * geometry.ways;
  const std::uint32_t stamp = lane < geometry.ways ? args.stamps[first_slot + lane] : args.time;
  int age_rank = 0;  // Oldest first, and the lowest way among equals.
  for (int other = 0; other < kWarp; ++other) {
    const std::uint32_t theirs = simt::shuffle(stamp, other);
    age_rank += theirs < stamp || (theirs == stamp && other < lane) ? 1 : 0;
  }

  const int room = simt::count_lanes(simt::ballot(stamp != args.time));
  const int inserted = misses < room ? misses : room;
  for (int turn = 0; turn < inserted; ++turn) {
    const std::int64_t key = simt::shuffle(candidate, turn);
    const std::int64_t slot = first_slot + simt::first_lane(simt::ballot(age_rank == turn));
    const auto* from =
        reinterpret_cast<const simt::Bytes16*>(args.table + (key * geometry.row_bytes));
    auto* to = reinterpret_cast<simt::Bytes16*>(args.lines + (slot * geometry.row_bytes));
    for (int word = lane; word < geometry.row_bytes / 16; word += kWarp) to[word] = from[word];
    if (age_rank == turn) {
      args.tags[slot] = key;
      args.stamps[slot] = args.time;
    }
  }
  return misses - inserted;
}

template <int kWarp>
GPUBENCH_DEVICE void insert_misses(const CacheArgs& args) {
  const Warp<kWarp> warp;
  int left_out = 0;
  for (int set = warp.index; set < args.geometry.sets; set += warp.count) {
    int head = -1;
    if (warp.lane == 0) {
      head = args.first_miss[set];
      args.first_miss[set] = -1;
    }
    head = simt::shuffle(head, 0);
    if (head >= 0) left_out += fill_set<kWarp>(args, warp.lane, set, head);
  }
  add_once(warp.lane, args.tally->conflict_unique_misses, left_out);
}

template <int kWarp>
GPUBENCH_DEVICE void locate(const CacheArgs& args) {
  const Warp<kWarp> warp;
  const int positions = args.geometry.positions();
  int absent = 0;
  for (int base = warp.index * kWarp; base < positions; base += warp.count * kWarp) {
    const int position = base + warp.lane;
    const bool present = position < positions;
    const std::int64_t key = present ? args.key_at(position) : 0;
    const int slot = probe<kWarp>(args, warp.lane, present, key, args.geometry.set_of(key));
    if (present) args.locations[position] = slot;
    absent += simt::count_lanes(simt::ballot(present && slot < 0));
  }
  add_once(warp.lane, args.tally->conflict_misses, absent);
}

// Each lane reads this many values of a row at once. Rows are padded, so the last group exists.
constexpr int kGroup = 4;

struct Int8Row {
  struct alignas(4) Header {
    simt::Fp16 scale;
    simt::Fp16 bias;
  };
  GPUBENCH_DEVICE static void add(const std::uint8_t* row, int column, float* sums) {
    const Header header = *reinterpret_cast<const Header*>(row);
    const auto codes = *reinterpret_cast<const std::uint32_t*>(row + kScaleAndBiasBytes + column);
#pragma unroll
    for (int i = 0; i < kGroup; ++i) {
      const auto code = static_cast<float>((codes >> (8 * i)) & 0xffU);
      sums[i] += (code * simt::widen(header.scale)) + simt::widen(header.bias);
    }
  }
};

struct Fp16Row {
  struct alignas(8) Group {
    simt::Fp16 values[kGroup];
  };
  GPUBENCH_DEVICE static void add(const std::uint8_t* row, int column, float* sums) {
    const Group group = reinterpret_cast<const Group*>(row)[column / kGroup];
#pragma unroll
    for (int i = 0; i < kGroup; ++i) sums[i] += simt::widen(group.values[i]);
  }
};

template <int kWarp, typename Row>
GPUBENCH_DEVICE void pool(const CacheArgs& args) {
  const Warp<kWarp> warp;
  const Geometry& geometry = args.geometry;
  const float factor = geometry.mean ? 1.0F / static_cast<float>(geometry.bag_size) : 1.0F;
  for (int bag = warp.index; bag < geometry.bags(); bag += warp.count) {
    auto* output = reinterpret_cast<simt::Fp16*>(args.output) + geometry.output_offset(bag);
    for (int column = warp.lane * kGroup; column < geometry.dim; column += kWarp * kGroup) {
      float sums[kGroup] = {};
      for (int i = 0; i < geometry.bag_size; ++i) {
        Row::add(args.row_at((bag * geometry.bag_size) + i), column, sums);
      }
#pragma unroll
      for (int i = 0; i < kGroup; ++i) {
        if (column + i < geometry.dim)
          output[column + i] = simt::narrow<simt::Fp16>(sums[i] * factor);
      }
    }
  }
}

GPUBENCH_KERNEL(cache_find_misses, CacheArgs, find_misses<kWarp>)
GPUBENCH_KERNEL(cache_insert_misses, CacheArgs, insert_misses<kWarp>)
GPUBENCH_KERNEL(cache_locate, CacheArgs, locate<kWarp>)
GPUBENCH_KERNEL(cache_pool_int8, CacheArgs, pool<kWarp, Int8Row>)
GPUBENCH_KERNEL(cache_pool_fp16, CacheArgs, pool<kWarp, Fp16Row>)

}  // namespace gpubench::cache

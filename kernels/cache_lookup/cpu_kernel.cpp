#include "kernels/cache_lookup/cpu_kernel.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "core/dtype.h"
#include "device/threads.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cache_lookup/cpu_kernel.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)
// These must follow.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gpubench::cache::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Scratch = CpuCache::Scratch;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::Rebind<hwy::float16_t, decltype(kFloats)> kHalves;

// The slot that holds `key`, or -1.
HWY_INLINE int probe(const CacheArgs& args, int set, std::int64_t key) {
  const hn::ScalableTag<std::int64_t> tag;
  const auto lanes = static_cast<int>(hn::Lanes(tag));
  const int end = (set + 1) * args.geometry.ways;
  int slot = set * args.geometry.ways;
  for (; slot + lanes <= end; slot += lanes) {
    const auto lane =
        hn::FindFirstTrue(tag, hn::Eq(hn::LoadU(tag, args.tags + slot), hn::Set(tag, key)));
    if (lane >= 0) return slot + static_cast<int>(lane);
  }
  for (; slot < end; ++slot) {
    if (args.tags[slot] == key) return slot;
  }
  return -1;
}

void find_misses(const CacheArgs& args, const std::int32_t* set_at, Scratch& scratch) {
  scratch.misses.clear();
  for (const int position : scratch.positions) {
    const std::int64_t key = args.key_at(position);
    if (std::exchange(args.last_seen[key], args.time) == args.time) continue;
    ++scratch.tally.unique_indices;
    if (const int slot = probe(args, set_at[position], key); slot >= 0) {
      args.stamps[slot] = args.time;
    } else {
      scratch.misses.emplace_back(set_at[position], key);
    }
  }
  scratch.tally.unique_misses = scratch.misses.size();
}

void insert_misses(const CacheArgs& args, Scratch& scratch) {
  const Geometry& geometry = args.geometry;
  std::ranges::sort(scratch.misses);
  for (const auto& [set, key] : scratch.misses) {
    std::uint32_t* const ways = args.stamps + (std::int64_t{set} * geometry.ways);
    std::uint32_t* const oldest = std::min_element(ways, ways + geometry.ways);
    if (*oldest == args.time) {
      ++scratch.tally.conflict_unique_misses;
      continue;
    }
    const std::int64_t slot = oldest - args.stamps;
    *oldest = args.time;
    args.tags[slot] = key;
    std::memcpy(args.lines + (slot * geometry.row_bytes), args.table + (key * geometry.row_bytes),
                geometry.row_bytes);
  }
}

HWY_INLINE float half_at(const std::uint8_t* bytes) {
  std::uint16_t bits = 0;
  std::memcpy(&bits, bytes, sizeof(bits));
  return from_fp16(bits);
}

HWY_INLINE void add_int8_row(const std::uint8_t* row, std::span<float> sums) {
  const hn::RebindToSigned<decltype(kFloats)> integers;
  const hn::Rebind<std::uint8_t, decltype(kFloats)> bytes;
  const float scale = half_at(row);
  const float bias = half_at(row + 2);
  const std::uint8_t* codes = row + kScaleAndBiasBytes;
  std::size_t i = 0;
  for (; i + hn::Lanes(kFloats) <= sums.size(); i += hn::Lanes(kFloats)) {
    const auto code = hn::ConvertTo(kFloats, hn::PromoteTo(integers, hn::LoadU(bytes, codes + i)));
    const auto value = hn::MulAdd(code, hn::Set(kFloats, scale), hn::Set(kFloats, bias));
    hn::StoreU(hn::Add(value, hn::LoadU(kFloats, &sums[i])), kFloats, &sums[i]);
  }
  for (; i < sums.size(); ++i) sums[i] += (static_cast<float>(codes[i]) * scale) + bias;
}

HWY_INLINE void add_fp16_row(const std::uint8_t* row, std::span<float> sums) {
  const auto* halves = reinterpret_cast<const hwy::float16_t*>(row);
  std::size_t i = 0;
  for (; i + hn::Lanes(kFloats) <= sums.size(); i += hn::Lanes(kFloats)) {
    const auto value = hn::PromoteTo(kFloats, hn::LoadU(kHalves, halves + i));
    hn::StoreU(hn::Add(value, hn::LoadU(kFloats, &sums[i])), kFloats, &sums[i]);
  }
  for (; i < sums.size(); ++i) sums[i] += half_at(row + (2 * i));
}

void pool(const CacheArgs& args, int bag, std::span<float> sums) {
  constexpr int kPrefetchAhead = 8;
  const Geometry& geometry = args.geometry;
  std::ranges::fill(sums, 0.0F);
  for (int position = bag * geometry.bag_size; position < (bag + 1) * geometry.bag_size;
       ++position) {
    hwy::Prefetch(args.row_at(std::min(position + kPrefetchAhead, geometry.positions() - 1)));
    if (geometry.quantized) {
      add_int8_row(args.row_at(position), sums);
    } else {
      add_fp16_row(args.row_at(position), sums);
    }
  }
  const float factor = geometry.mean ? 1.0F / static_cast<float>(geometry.bag_size) : 1.0F;
  std::uint16_t* output = args.output + geometry.output_offset(bag);
  // Highway 1.0 truncates to fp16 where it has no instruction for it.
  constexpr bool kVectorsRound = (HWY_TARGET & (HWY_SCALAR | HWY_EMU128)) == 0;
  std::size_t i = 0;
  for (; kVectorsRound && i + hn::Lanes(kFloats) <= sums.size(); i += hn::Lanes(kFloats)) {
    const auto pooled = hn::Mul(hn::LoadU(kFloats, &sums[i]), hn::Set(kFloats, factor));
    hn::StoreU(hn::DemoteTo(kHalves, pooled), kHalves,
               reinterpret_cast<hwy::float16_t*>(output + i));
  }
  for (; i < sums.size(); ++i) output[i] = to_fp16(sums[i] * factor);
}

void run_share(const CacheArgs& args, Scratch& scratch, TeamMember member) {
  const Geometry& geometry = args.geometry;
  std::int32_t* const set_at = args.next_miss;  // The CPU keeps no lists.
  const auto [first, last] = member.share(geometry.positions());
  for (auto position = static_cast<int>(first); position < static_cast<int>(last); ++position) {
    set_at[position] = geometry.set_of(args.key_at(position));
  }
  member.barrier();

  const auto [first_set, last_set] = member.share(geometry.sets);
  scratch.tally = {};
  scratch.positions.clear();
  for (int position = 0; position < geometry.positions(); ++position) {
    const auto set = static_cast<std::size_t>(set_at[position]);
    if (set >= first_set && set < last_set) scratch.positions.push_back(position);
  }
  find_misses(args, set_at, scratch);
  insert_misses(args, scratch);
  for (const int position : scratch.positions) {
    const int slot = probe(args, set_at[position], args.key_at(position));
    args.locations[position] = slot;
    if (slot < 0) ++scratch.tally.conflict_misses;
  }
  member.barrier();

  const auto [first_bag, last_bag] = member.share(geometry.bags());
  for (std::size_t bag = first_bag; bag < last_bag; ++bag) {
    pool(args, static_cast<int>(bag), scratch.sums);
  }
}

}  // namespace
}  // namespace gpubench::cache::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gpubench::cache {

HWY_EXPORT(run_share);

CpuCache::CpuCache(const Geometry& geometry, int threads)
    : scratch_(threads, {.sums = std::vector<float>(geometry.dim)}) {}

void CpuCache::run_batch(const CacheArgs& args) {
  run_team(static_cast<int>(scratch_.size()), [&](TeamMember member) {
    HWY_DYNAMIC_DISPATCH(run_share)(args, scratch_[member.rank], member);
  });
  Tally& total = *args.tally;
  ++total.calls;
  total.requested_indices += args.geometry.positions();
  for (const Scratch& scratch : scratch_) {
    total.unique_indices += scratch.tally.unique_indices;
    total.unique_misses += scratch.tally.unique_misses;
    total.conflict_unique_misses += scratch.tally.conflict_unique_misses;
    total.conflict_misses += scratch.tally.conflict_misses;
  }
}

}  // namespace gpubench::cache
#endif

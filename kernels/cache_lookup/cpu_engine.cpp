// The cache on the CPU. Each thread owns a range of the sets, so it needs no locks.
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <span>

#include "kernels/cache_lookup/engine.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cache_lookup/cpu_engine.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle)
// This must follow.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gpubench::cache_lookup::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The way that holds `key`, or -1.
int find_way(const std::int64_t* tags, int ways, std::int64_t key) {
  const hn::ScalableTag<std::int64_t> tag;
  const auto lanes = static_cast<int>(hn::Lanes(tag));
  // A key is in one way at most, so its place can be summed, with no branch to mispredict.
  auto places = hn::Iota(tag, 1);
  auto found = hn::Zero(tag);
  int way = 0;
  for (; way + lanes <= ways; way += lanes, places = hn::Add(places, hn::Set(tag, lanes))) {
    found = hn::Or(
        found, hn::IfThenElseZero(hn::Eq(hn::LoadU(tag, tags + way), hn::Set(tag, key)), places));
  }
  for (; way < ways; ++way) {
    if (tags[way] == key) return way;
  }
  return static_cast<int>(hn::GetLane(hn::SumOfLanes(tag, found))) - 1;
}

}  // namespace
}  // namespace gpubench::cache_lookup::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gpubench::cache_lookup {

HWY_EXPORT(find_way);

namespace {

constexpr int kAhead = 16;  // Entries or rows, for prefetching.

void prefetch(const void* start, std::size_t bytes) {
  constexpr std::size_t kLine = 64;
  constexpr std::size_t kMostBytes = 512;  // The processor follows a longer run by itself.
  for (std::size_t at = 0; at < std::min(bytes, kMostBytes); at += kLine) {
    __builtin_prefetch(static_cast<const char*>(start) + at);
  }
  __builtin_prefetch(static_cast<const char*>(start) + bytes - 1);
}

void radix_sort(std::vector<std::uint64_t>& entries, std::vector<std::uint64_t>& spare,
                unsigned bits) {
  constexpr unsigned kBits = 10;
  spare.resize(entries.size());
  for (unsigned shift = 0; shift < bits; shift += kBits) {
    std::array<std::uint32_t, 1U << kBits> places{};
    for (const std::uint64_t entry : entries) ++places[(entry >> shift) % places.size()];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (const std::uint64_t entry : entries)
      spare[places[(entry >> shift) % places.size()]++] = entry;
    entries.swap(spare);
  }
}

// One thread's part of the cache.
class alignas(64) Worker {
 public:
  Tally tally{};
  std::vector<std::uint64_t> listed;  // The entries of this thread's share of the positions.
  PoolScratch pool;

  void list(const CacheArgs& args, TeamMember member) {
    const auto [first, last] = member.share(args.batch.positions);
    listed.resize(last - first);
    auto position = static_cast<int>(first);
    for (int table = args.table_at(position); std::cmp_less(position, last); ++table) {
      for (const int end = std::min(static_cast<int>(last), args.first_position(table + 1));
           position < end; ++position) {
        listed[position - first] = args.entry_for(args.key_at(table, position));
      }
    }
  }

  void populate(const CacheArgs& args, std::span<const Worker> team, TeamMember member) {
    const auto [first_set, last_set] = member.share(args.geometry.sets + 1);
    entries_.resize(args.batch.positions + 1);
    std::size_t count = 0;
    for (const Worker& other : team) {
      for (const std::uint64_t entry : other.listed) {
        entries_[count] = entry;
        count += args.set_in(entry) - first_set < last_set - first_set ? 1 : 0;
      }
    }
    entries_.resize(count);
    radix_sort(entries_, spare_, args.key_bits + bits_below(args.geometry.sets + 1));
    fetches_.clear();
    for (std::size_t at = 0; at < count;) at = fill_set(args, at);
    const std::size_t row_bytes = args.geometry.row_bytes;
    for (std::size_t i = 0; i < fetches_.size(); ++i) {
      const Fetch& coming = fetches_[std::min(i + kAhead, fetches_.size() - 1)];
      prefetch(args.table + (coming.key * row_bytes), row_bytes);
      prefetch(args.lines + (coming.slot * row_bytes), row_bytes);
      std::memcpy(args.lines + (fetches_[i].slot * row_bytes),
                  args.table + (fetches_[i].key * row_bytes), row_bytes);
    }
  }

  void locate(const CacheArgs& args, TeamMember member) {
    list(args, member);
    const int ways = args.geometry.ways;
    const auto tags_for = [&](std::uint64_t entry) {
      return args.tags + (std::int64_t{args.set_in(entry)} * ways);
    };
    std::int32_t* const locations = args.locations + member.share(args.batch.positions).first;
    for (std::size_t i = 0; i < listed.size(); ++i) {
      prefetch(tags_for(listed[std::min(i + kAhead, listed.size() - 1)]),
               ways * sizeof(std::int64_t));
      const int set = args.set_in(listed[i]);
      const bool pruned = set == args.geometry.sets;
      const int way = pruned ? -1
                             : HWY_DYNAMIC_DISPATCH(find_way)(tags_for(listed[i]), ways,
                                                              args.key_in(listed[i]));
      locations[i] = way < 0 ? -1 : (set * ways) + way;
      tally.conflict_misses += way < 0 && !pruned ? 1 : 0;
    }
  }

 private:
  struct Fetch {
    std::int64_t key;
    std::int64_t slot;
  };

  // For the entries from `at` on that are of one set. Returns their end.
  std::size_t fill_set(const CacheArgs& args, std::size_t at) {
    const int set = args.set_in(entries_[at]);
    if (set == args.geometry.sets) {
      ++tally.unique_indices;
      return entries_.size();
    }
    const int ways = args.geometry.ways;
    const std::int64_t first_slot = std::int64_t{set} * ways;
    const bool by_uses = args.geometry.policy == Policy::lfu;
    misses_.clear();
    while (at < entries_.size() && args.set_in(entries_[at]) == set) {
      const std::size_t first = at;
      while (at < entries_.size() && entries_[at] == entries_[first]) ++at;
      const std::int64_t key = args.key_in(entries_[first]);
      if (by_uses) {
        __builtin_prefetch(args.uses +
                           args.key_in(entries_[std::min(at + kAhead, entries_.size() - 1)]));
        args.uses[key] += at - first;
      }
      ++tally.unique_indices;
      const int way = HWY_DYNAMIC_DISPATCH(find_way)(args.tags + first_slot, ways, key);
      if (way < 0) {
        misses_.emplace_back(-static_cast<std::int64_t>(by_uses ? args.uses[key] : args.time - 1),
                             key);
      } else if (!by_uses) {
        args.stamps[first_slot + way] = args.time;
      }
    }
    if (!misses_.empty()) insert(args, first_slot, by_uses);
    return at;
  }

  // As on a GPU, the strongest miss challenges the weakest resident, and so on.
  void insert(const CacheArgs& args, std::int64_t first_slot, bool by_uses) {
    constexpr unsigned kWayBits = 16;
    // One more than its strength, and then its way.
    residents_.resize(args.geometry.ways);
    for (std::size_t way = 0; way < residents_.size(); ++way) {
      const std::int64_t tag = args.tags[first_slot + way];
      std::uint64_t strength = 0;
      if (tag >= 0) strength = 1 + (by_uses ? args.uses[tag] : args.stamps[first_slot + way]);
      residents_[way] = (strength << kWayBits) | way;
    }
    if (by_uses) std::ranges::sort(misses_);
    std::ranges::sort(residents_);
    std::size_t inserted = 0;
    for (; inserted < std::min(misses_.size(), residents_.size()); ++inserted) {
      const auto [weakness, key] = misses_[inserted];
      if (std::cmp_greater(residents_[inserted] >> kWayBits, 1 - weakness)) break;
      const std::int64_t slot =
          first_slot + static_cast<std::int64_t>(residents_[inserted] % (1U << kWayBits));
      args.tags[slot] = key;
      if (!by_uses) args.stamps[slot] = args.time;
      fetches_.push_back({key, slot});
    }
    tally.unique_misses += misses_.size();
    tally.conflict_unique_misses += misses_.size() - inserted;
  }

  std::vector<std::uint64_t> entries_;
  std::vector<std::uint64_t> spare_;
  std::vector<std::pair<std::int64_t, std::int64_t>> misses_;  // Negated strength, and key.
  std::vector<std::uint64_t> residents_;
  std::vector<Fetch> fetches_;
};

class CpuEngine final : public Engine {
 public:
  CpuEngine(const Geometry& geometry, int threads) : workers_(threads) {
    for (Worker& worker : workers_) worker.pool.zero_row.resize(geometry.row_bytes + kSlackBytes);
  }

  void populate(const CacheArgs& args) override {
    run([&](Worker& worker, TeamMember member) {
      worker.list(args, member);
      member.barrier();
      worker.populate(args, workers_, member);
    });
    ++args.tally->calls;
    args.tally->requested_indices += args.batch.positions;
    collect(*args.tally);
  }

  void locate(const CacheArgs& args) override {
    run([&](Worker& worker, TeamMember member) { worker.locate(args, member); });
    collect(*args.tally);
  }

  void pool(const CacheArgs& args) override {
    run([&](Worker& worker, TeamMember member) { pool_share(args, worker.pool, member); });
  }

 private:
  void run(const auto& body) {
    run_team(static_cast<int>(workers_.size()),
             [&](TeamMember member) { body(workers_[member.rank], member); });
  }

  void collect(Tally& total) {
    for (Worker& worker : workers_) {
      const Tally own = std::exchange(worker.tally, {});
      total.unique_indices += own.unique_indices;
      total.unique_misses += own.unique_misses;
      total.conflict_unique_misses += own.conflict_unique_misses;
      total.conflict_misses += own.conflict_misses;
    }
  }

  std::vector<Worker> workers_;
};

}  // namespace

std::unique_ptr<Engine> make_cpu_engine(const Geometry& geometry, int threads) {
  return std::make_unique<CpuEngine>(geometry, threads);
}

}  // namespace gpubench::cache_lookup
#endif

// A plain sequential model of the cache, and pooling straight from the tables.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/cache_lookup/args.h"
#include "workload/workload.h"

namespace gpubench::cache {

class LruModel {
 public:
  explicit LruModel(const Geometry& geometry);

  void run_batch(std::span<const std::int32_t> indices);
  [[nodiscard]] const std::vector<std::int64_t>& tags() const { return tags_; }
  [[nodiscard]] const Tally& tally() const { return tally_; }

 private:
  [[nodiscard]] std::int64_t slot_of(std::int64_t key) const;
  void insert(std::int64_t key);

  Geometry geometry_;
  std::vector<std::int64_t> tags_;
  std::vector<std::uint64_t> stamps_;
  Tally tally_{};
};

Counters to_counters(const Tally& tally);

// These throw CaseFailure.
void check_cache(const LruModel& model, const Tally& tally, std::span<const std::int64_t> tags);
void check_pooled(const Geometry& geometry, std::span<const std::byte> table,
                  std::span<const std::int32_t> indices, std::span<const std::uint16_t> output);

}  // namespace gpubench::cache

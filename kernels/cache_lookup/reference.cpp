#include "kernels/cache_lookup/reference.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "core/heartbeat.h"

namespace gpubench::cache {
namespace {

std::vector<std::int64_t> keys_of(const Geometry& geometry, std::span<const std::int32_t> indices) {
  std::vector<std::int64_t> keys;
  keys.reserve(indices.size());
  for (int table = 0; table < geometry.tables; ++table) {
    for (int i = 0; i < geometry.batch * geometry.bag_size; ++i) {
      keys.push_back((table * geometry.rows) + indices[keys.size()]);
    }
  }
  return keys;
}

std::vector<float> decode_row(const Geometry& geometry, std::span<const std::byte> row) {
  if (!geometry.quantized)
    return decode(row.first(geometry.dim * size_of(Dtype::fp16)), Dtype::fp16);
  const std::vector<float> header = decode(row.first(kScaleAndBiasBytes), Dtype::fp16);
  std::vector<float> values(geometry.dim);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = (static_cast<float>(row[kScaleAndBiasBytes + i]) * header[0]) + header[1];
  }
  return values;
}

[[noreturn]] void wrong(const std::string& what) {
  throw CaseFailure(Failure::wrong_result, "wrong result: " + what);
}

}  // namespace

LruModel::LruModel(const Geometry& geometry)
    : geometry_(geometry), tags_(geometry.slots(), -1), stamps_(geometry.slots(), 0) {}

std::int64_t LruModel::slot_of(std::int64_t key) const {
  const std::int64_t first = std::int64_t{geometry_.set_of(key)} * geometry_.ways;
  for (std::int64_t slot = first; slot < first + geometry_.ways; ++slot) {
    if (tags_[slot] == key) return slot;
  }
  return -1;
}

void LruModel::insert(std::int64_t key) {
  const std::int64_t first = std::int64_t{geometry_.set_of(key)} * geometry_.ways;
  std::int64_t oldest = first;
  for (std::int64_t slot = first; slot < first + geometry_.ways; ++slot) {
    if (stamps_[slot] < stamps_[oldest]) oldest = slot;
  }
  if (stamps_[oldest] == tally_.calls) {
    ++tally_.conflict_unique_misses;
  } else {
    tags_[oldest] = key;
    stamps_[oldest] = tally_.calls;
  }
}

void LruModel::run_batch(std::span<const std::int32_t> indices) {
  const std::vector<std::int64_t> keys = keys_of(geometry_, indices);
  std::vector<std::int64_t> unique = keys;
  std::ranges::sort(unique);
  unique.erase(std::ranges::unique(unique).begin(), unique.end());
  ++tally_.calls;
  tally_.requested_indices += keys.size();
  tally_.unique_indices += unique.size();

  // Every hit is stamped before any insertion, so a batch never evicts a row that it uses.
  std::vector<std::int64_t> misses;
  for (const std::int64_t key : unique) {
    if (const std::int64_t slot = slot_of(key); slot >= 0) {
      stamps_[slot] = tally_.calls;
    } else {
      misses.push_back(key);
    }
  }
  tally_.unique_misses += misses.size();
  for (const std::int64_t key : misses) insert(key);
  for (const std::int64_t key : keys) tally_.conflict_misses += slot_of(key) < 0 ? 1 : 0;
}

Counters to_counters(const Tally& tally) {
  return {{"calls", tally.calls},
          {"requested_indices", tally.requested_indices},
          {"unique_indices", tally.unique_indices},
          {"unique_misses", tally.unique_misses},
          {"conflict_unique_misses", tally.conflict_unique_misses},
          {"conflict_misses", tally.conflict_misses}};
}

void check_cache(const LruModel& model, const Tally& tally, std::span<const std::int64_t> tags) {
  const Counters found = to_counters(tally);
  for (const auto& [name, expected] : to_counters(model.tally())) {
    if (found.at(name) != expected) {
      wrong(fmt::format("the counter {} is {}, not {}", name, found.at(name), expected));
    }
  }
  if (const auto [held, expected] = std::ranges::mismatch(tags, model.tags()); held != tags.end()) {
    wrong(fmt::format("cache slot {} holds key {}, not {}", held - tags.begin(), *held, *expected));
  }
}

void check_pooled(const Geometry& geometry, std::span<const std::byte> table,
                  std::span<const std::int32_t> indices, std::span<const std::uint16_t> output) {
  const std::vector<std::int64_t> keys = keys_of(geometry, indices);
  const double factor = geometry.mean ? 1.0 / geometry.bag_size : 1.0;
  for (int bag = 0; bag < geometry.bags(); ++bag) {
    std::vector<double> sums(geometry.dim);
    double largest = 0;
    for (const std::int64_t key :
         std::span(keys).subspan(std::int64_t{bag} * geometry.bag_size, geometry.bag_size)) {
      const std::vector<float> row = decode_row(geometry, table.subspan(key * geometry.row_bytes));
      for (std::size_t i = 0; i < row.size(); ++i) {
        sums[i] += row[i] * factor;
        largest = std::max(largest, std::abs(sums[i]));
      }
    }
    // Each addition in fp32 rounds a partial sum, and the result is rounded to fp16.
    const double drift = ((geometry.bag_size + 2) * epsilon_of(Dtype::fp32) * largest) + 0x1p-22;
    const int table_index = bag / geometry.batch;
    const int sample = bag % geometry.batch;
    for (int i = 0; i < geometry.dim; ++i) {
      const float found = from_fp16(
          output[(((std::int64_t{sample} * geometry.tables) + table_index) * geometry.dim) + i]);
      if (std::abs(found - sums[i]) <= drift + (epsilon_of(Dtype::fp16) * std::abs(sums[i])))
        continue;
      wrong(fmt::format("table {}, sample {}, column {} pooled to {:g}, not {:g}", table_index,
                        sample, i, found, sums[i]));
    }
    heartbeat();
  }
}

}  // namespace gpubench::cache

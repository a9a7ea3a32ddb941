// The cache's layout, shared by the host, the CPU kernel and the GPU kernels.
#pragma once

#include <cstdint>

#include "device/kernel_image.h"

namespace gpubench {

const KernelImage& cache_lookup_image();

namespace cache {

// FBGEMM's choice of set: MurmurHash3's 64-bit finalizer, modulo the number of sets.
constexpr std::uint64_t hash_key(std::uint64_t key) {
  key = (key ^ (key >> 33U)) * 0xff51afd7ed558ccdU;
  key = (key ^ (key >> 33U)) * 0xc4ceb9fe1a85ec53U;
  return key ^ (key >> 33U);
}

// An int8 row starts with its scale and bias, in fp16.
inline constexpr int kScaleAndBiasBytes = 4;

struct Geometry {
  std::int64_t rows;  // In each table.
  int tables;
  int dim;
  int batch;
  int bag_size;
  int sets;
  int ways;
  int row_bytes;
  bool quantized;  // Rows are int8, and otherwise fp16.
  bool mean;       // Pooling divides by the size of the bag.

  [[nodiscard]] constexpr int bags() const { return tables * batch; }
  // Indices in one batch, ordered by table, then sample, then place in the bag.
  [[nodiscard]] constexpr int positions() const { return bags() * bag_size; }
  [[nodiscard]] constexpr std::int64_t slots() const { return std::int64_t{sets} * ways; }
  [[nodiscard]] constexpr int set_of(std::int64_t key) const {
    return static_cast<int>(hash_key(key) % static_cast<std::uint64_t>(sets));
  }
  // Where a bag's pooled values start in the [batch, tables * dim] output.
  [[nodiscard]] constexpr std::int64_t output_offset(int bag) const {
    return ((std::int64_t{bag % batch} * tables) + (bag / batch)) * dim;
  }
};

struct Tally {
  std::uint64_t calls;
  std::uint64_t requested_indices;
  std::uint64_t unique_indices;
  std::uint64_t unique_misses;
  std::uint64_t conflict_unique_misses;
  std::uint64_t conflict_misses;
};

struct CacheArgs {
  Geometry geometry;
  std::uint32_t time;           // Of this batch, from 1.
  const std::int32_t* indices;  // Of this batch.
  const std::uint8_t* table;    // Every table's rows, in host memory.
  std::uint8_t* lines;          // [slots, row_bytes]
  std::int64_t* tags;           // [slots]: a key, or -1.
  std::uint32_t* stamps;        // [slots]: the time of last use.
  std::uint32_t* last_seen;     // [tables * rows]: finds duplicates without a sort.
  std::int32_t* first_miss;     // [sets]: the head of a list of positions, or -1.
  std::int32_t* next_miss;      // [positions]
  std::int32_t* locations;      // [positions]: a slot, or -1.
  std::uint16_t* output;        // fp16.
  Tally* tally;

  [[nodiscard]] constexpr std::int64_t key_at(int position) const {
    return (position / (geometry.batch * geometry.bag_size) * geometry.rows) + indices[position];
  }
  [[nodiscard]] constexpr const std::uint8_t* row_at(int position) const {
    const std::int64_t slot = locations[position];
    return slot >= 0 ? lines + (slot * geometry.row_bytes)
                     : table + (key_at(position) * geometry.row_bytes);
  }
};

}  // namespace cache
}  // namespace gpubench

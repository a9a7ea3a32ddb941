// The cache's layout, shared by the host, the CPU kernels and the GPU kernels.
#pragma once

#include <cstdint>

#include "device/kernel_image.h"

namespace gpubench {

const KernelImage& cache_lookup_image();

namespace cache_lookup {

enum class Format : std::uint8_t { fp32, fp16, fp8, int8, int4, int2 };
enum class Pooling : std::uint8_t { sum, weighted_sum, mean, none };
enum class Policy : std::uint8_t { lru, lfu };

constexpr int bits_of(Format format) {
  if (format == Format::fp32) return 32;
  if (format == Format::fp16) return 16;
  if (format == Format::int4) return 4;
  return format == Format::int2 ? 2 : 8;
}

// A row of integer codes starts with its scale and bias, in fp16.
constexpr int header_bytes(Format format) { return format >= Format::int8 ? 4 : 0; }

// fp8 has 4 bits of exponent with a bias of 7, and no infinity or NaN. These bits, as an fp16, are
// kFp8Scale times too small.
inline constexpr float kFp8Scale = 256;
constexpr std::uint16_t fp8_as_fp16(unsigned code) {
  return static_cast<std::uint16_t>(((code & 0x80U) << 8U) | ((code & 0x7fU) << 7U));
}

// FBGEMM's choice of set: MurmurHash3's 64-bit finalizer, modulo the number of sets.
constexpr std::uint64_t hash_key(std::uint64_t key) {
  key = (key ^ (key >> 33U)) * 0xff51afd7ed558ccdU;
  key = (key ^ (key >> 33U)) * 0xc4ceb9fe1a85ec53U;
  return key ^ (key >> 33U);
}

// A key counts rows through all the tables.
struct Geometry {
  std::int64_t rows;  // In each table.
  int tables;
  int dim;
  int batch;
  int sets;  // Zero if the tables are on the device, with no cache.
  int ways;
  int row_bytes;
  Format format;
  Pooling pooling;
  Policy policy;
  bool wide_output;  // fp32, and otherwise fp16.

  // Bags are ordered by table, and then by sample.
  [[nodiscard]] constexpr int bags() const { return tables * batch; }
  [[nodiscard]] constexpr std::int64_t keys() const { return tables * rows; }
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

struct Batch {
  const std::int32_t* indices;  // [positions]; negative if pruned.
  const std::int32_t* offsets;  // [bags + 1], from zero.
  const float* weights;         // [positions], for weighted_sum alone.
  int positions;
};

struct CacheArgs {
  Geometry geometry;
  Batch batch;
  std::uint32_t time;         // Of this batch, from 1.
  unsigned key_bits;          // Enough for any key.
  const std::uint8_t* table;  // Every table's rows.
  std::uint8_t* lines;        // [slots, row_bytes]
  std::int64_t* tags;         // [slots]: a key, or -1.
  std::uint32_t* stamps;      // [slots]: the time of last use, for LRU.
  std::uint64_t* uses;        // [keys], for LFU.
  std::uint64_t* entries;     // [positions]
  std::int32_t* locations;    // [positions]: a slot, or -1. Null without a cache.
  void* output;
  Tally* tally;

  // One sort of these finds the duplicates, gathers each set's keys, and puts them in order. Pruned
  // indices make one entry, in a set past the last.
  [[nodiscard]] constexpr std::uint64_t entry_for(std::int64_t key) const {
    const auto set = static_cast<std::uint64_t>(key < 0 ? geometry.sets : geometry.set_of(key));
    return (set << key_bits) | static_cast<std::uint64_t>(key < 0 ? 0 : key);
  }
  [[nodiscard]] constexpr int set_in(std::uint64_t entry) const {
    return static_cast<int>(entry >> key_bits);
  }
  [[nodiscard]] constexpr std::int64_t key_in(std::uint64_t entry) const {
    return static_cast<std::int64_t>(entry & ((std::uint64_t{1} << key_bits) - 1));
  }

  [[nodiscard]] constexpr int first_position(int table_index) const {
    return batch.offsets[std::int64_t{table_index} * geometry.batch];
  }
  [[nodiscard]] constexpr int table_at(int position) const {
    int low = 0;
    for (int high = geometry.tables; high - low > 1;) {
      const int middle = (low + high) / 2;
      const bool reached = first_position(middle) <= position;
      low = reached ? middle : low;
      high = reached ? high : middle;
    }
    return low;
  }
  // -1 if it is pruned.
  [[nodiscard]] constexpr std::int64_t key_at(int table_index, int position) const {
    const std::int32_t index = batch.indices[position];
    return index < 0 ? -1 : (table_index * geometry.rows) + index;
  }
  // Null if it is pruned.
  [[nodiscard]] constexpr const std::uint8_t* row_at(int table_index, int position) const {
    const std::int64_t slot = locations != nullptr ? locations[position] : -1;
    if (slot >= 0) return lines + (slot * geometry.row_bytes);
    const std::int64_t key = key_at(table_index, position);
    return key < 0 ? nullptr : table + (key * geometry.row_bytes);
  }
};

// A block of the sort holds a tile of kSortTurns entries in each thread.
inline constexpr unsigned kDigitBits = 8;
inline constexpr int kDigits = 1 << kDigitBits;
inline constexpr int kSortTurns = 12;
inline constexpr int kMostSortThreads = kDigits;
// Each warp needs a counter for each digit, so there are at most eight.
constexpr int sort_threads(int warp_size) {
  return 8 * warp_size < kMostSortThreads ? 8 * warp_size : kMostSortThreads;
}

// The entries of a bucket agree in all but their low bits. One more bucket holds the pruned ones.
struct SortArgs {
  std::uint64_t* listed;
  std::uint64_t* dealt;
  std::uint32_t* counts;  // [buckets + 1, tiles]
  std::uint32_t* totals;  // [buckets + 1]
  std::uint32_t* starts;  // [kDigits]
  std::uint64_t pruned;   // The highest entry.
  int entries;
  int tiles;
  int buckets;  // Fewer than kDigits.
  unsigned low_bits;

  [[nodiscard]] constexpr std::uint32_t* counts_of(int bucket) const {
    return counts + (std::int64_t{bucket} * tiles);
  }
  [[nodiscard]] constexpr unsigned passes() const {
    return (low_bits + kDigitBits - 1) / kDigitBits;
  }
  // Where the entries are after that many passes over the buckets.
  [[nodiscard]] constexpr std::uint64_t* after(unsigned done) const {
    return done % 2 == 0 ? dealt : listed;
  }
};

// With a cache: the listing, four for the sort, and one each to fill, locate and pool.
inline constexpr int kLaunchesInBatch = 8;

inline constexpr int kPoolThreads = 128;

// A lane pools this much of a row at once. Narrow formats take less, so that it has few sums.
constexpr int lane_bytes(Format format) {
  if (bits_of(format) >= 16) return 16;
  return format == Format::int2 ? 4 : 8;
}
constexpr int bytes_of_values(Format format, int dim) { return dim * bits_of(format) / 8; }
// The lanes that share a bag: a power of two, and if there are enough, a whole sector's worth.
constexpr int fewest_lanes(Format format) { return 32 / lane_bytes(format); }
constexpr int lanes_for_bag(Format format, int dim, int warp_size) {
  int lanes = fewest_lanes(format);
  while (lanes < warp_size && lanes * lane_bytes(format) < bytes_of_values(format, dim)) lanes *= 2;
  return lanes < warp_size ? lanes : warp_size;
}

}  // namespace cache_lookup
}  // namespace gpubench

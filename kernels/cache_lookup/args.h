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

// A pass of the radix sort. Each warp has one tile of kSortTurns entries for each lane.
inline constexpr unsigned kDigitBits = 8;
inline constexpr int kDigits = 1 << kDigitBits;
inline constexpr int kSortTurns = 16;
inline constexpr int kSortWarps = 4;  // In a block.

struct SortArgs {
  const std::uint64_t* from;
  std::uint64_t* to;
  std::uint32_t* counts;  // [kDigits, tiles]
  std::uint32_t* totals;  // [kDigits]
  int entries;
  int tiles;
  unsigned shift;
};

inline constexpr int kPoolThreads = 128;

// A lane pools this many words of a row at once. Narrow formats take narrow words, so that its
// output is one store.
constexpr int word_bytes(Format format) { return bits_of(format) >= 16 ? 16 : 4; }
constexpr int words_at_once(Format format) { return bits_of(format) >= 16 ? 1 : 3; }
constexpr int words_in_row(const Geometry& geometry) {
  const int bytes = header_bytes(geometry.format) + (geometry.dim * bits_of(geometry.format) / 8);
  return (bytes + word_bytes(geometry.format) - 1) / word_bytes(geometry.format);
}
// The lanes that share a bag: a power of two, and if there are enough, a whole sector's worth.
constexpr int lanes_for_bag(const Geometry& geometry, int warp_size) {
  int lanes = 32 / word_bytes(geometry.format);
  while (lanes < warp_size && lanes * words_at_once(geometry.format) < words_in_row(geometry))
    lanes *= 2;
  return lanes < warp_size ? lanes : warp_size;
}

}  // namespace cache_lookup
}  // namespace gpubench

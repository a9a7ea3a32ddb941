// Batches of bags of indices: generated, or from a user's trace.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "kernels/cache_lookup/args.h"

namespace gpubench::cache_lookup {

// Positions and slots are 32-bit, with room left for a grid's stride.
inline constexpr std::int64_t kMostPositions = 1 << 30;

struct Traffic {
  std::vector<std::int32_t> indices;
  std::vector<float> weights;           // One for each index, or none.
  std::vector<std::int32_t> offsets;    // [batches, bags + 1], each batch's from zero.
  std::vector<std::int64_t> starts{0};  // [batches + 1], in `indices`.
  double share_not_zipf = 0;  // Of the bags, which drew too few distinct rows and are uniform.

  // Whole batches of bags of one size.
  static Traffic in_equal_bags(std::vector<std::int32_t> indices, int bags, int bag_size);

  [[nodiscard]] std::size_t batches() const { return starts.size() - 1; }
  [[nodiscard]] int most_positions() const;
  // Of the same arrays at other addresses, such as a device's.
  [[nodiscard]] Batch batch_at(std::size_t index, const Batch& bases) const;
  [[nodiscard]] Batch batch(std::size_t index) const;
};

struct TrafficPattern {
  int batches;
  int bag_size;
  double zipf_alpha;  // Uniform unless it is above one.
  double reuse;       // The share of positions that repeat the batch before.
};

Traffic generate_traffic(const Geometry& geometry, const TrafficPattern& pattern);
// Between -1 and 1, unless it has its own.
void add_weights(Traffic& traffic);

struct Trace {
  Traffic traffic;
  std::string hash;
};

// Throws InputError, naming the position of what is wrong.
Trace read_trace(const std::filesystem::path& path, std::int64_t tables, std::int64_t batch,
                 std::int64_t rows);

}  // namespace gpubench::cache_lookup

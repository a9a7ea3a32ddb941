#include "kernels/rnn_relu/simt_layouts.h"

#include <algorithm>
#include <limits>

#include "core/arithmetic.h"
#include "core/heartbeat.h"

namespace gpubench::rnn_relu {

Tiling weight_tiling(Products products, Dtype dtype, std::int64_t depth) {
  const bool on_cores = products == Products::tensor_cores;
  const int chunk = on_cores ? kTensorChunkBytes / static_cast<int>(size_of(dtype)) : kFmaDepth;
  return {.rows = on_cores ? kTensorUnits : kFmaUnits,
          .depth = chunk,
          .chunks = ceil_div(static_cast<int>(depth), chunk)};
}

std::vector<float> tile_matrix(std::span<const float> matrix, std::int64_t depth,
                               const Tiling& tiling, std::int64_t padded_rows) {
  std::vector<float> tiled(padded_rows * tiling.chunks * tiling.depth);
  for (std::int64_t row = 0; row < std::ssize(matrix) / depth; ++row) {
    for (int k = 0; k < depth; k += tiling.depth) {
      std::copy_n(&matrix[(row * depth) + k], std::min<std::int64_t>(tiling.depth, depth - k),
                  &tiled[tiling.offset(row, k)]);
    }
    heartbeat();
  }
  return tiled;
}

int widest_in_block(Products products, Dtype dtype) {
  return weight_tiling(products, dtype, 1).depth * (products == Products::tensor_cores ? 8 : 4);
}

std::optional<GridPlan> plan_grid(const Dimensions& size, Products products, Dtype dtype,
                                  const DeviceInfo& device) {
  if (!device.has_grid_barrier) return std::nullopt;
  const bool on_cores = products == Products::tensor_cores;
  const Tiling tiling = weight_tiling(products, dtype, size.hidden);
  const int at_once = on_cores ? kTensorTilesAtOnce : kFmaTilesAtOnce;
  const int blocks = device.processors / static_cast<int>(size.directions);
  const int all_tiles = ceil_div(static_cast<int>(size.hidden), tiling.rows);
  const int all_row_tiles = ceil_div(static_cast<int>(size.batch), kGridRows);

  // Each block reads the whole state of its sequences at every step. Splitting the batch saves some
  // of that, but needs more copies of the weights, so it is done only while they all stay on chip.
  std::optional<GridPlan> best;
  std::int64_t least_cost = std::numeric_limits<std::int64_t>::max();
  for (int split = 1; split <= std::min(blocks, all_row_tiles); ++split) {
    const int tiles = ceil_div(all_tiles, blocks / split);
    const int row_tiles = ceil_div(all_row_tiles, split);
    const std::int64_t partial_bytes = std::int64_t{sizeof(float)} * kGridTeams *
                                       std::min(tiles, at_once) * kGridRows * tiling.rows;
    const auto chunk_bytes =
        static_cast<std::int64_t>(size_of(dtype)) * tiles * tiling.rows * tiling.depth;
    if (partial_bytes > device.shared_bytes) break;
    const auto held = static_cast<int>(
        std::min<std::int64_t>(tiling.chunks, (device.shared_bytes - partial_bytes) / chunk_bytes));
    if (split > 1 && held < tiling.chunks) break;

    // Reading a tile of the state is taken to cost as much as multiplying it by two of weights.
    const std::int64_t cost = std::int64_t{row_tiles} * (tiles + (2 * ceil_div(tiles, at_once)));
    if (cost >= least_cost) continue;
    least_cost = cost;
    const GridLayout layout{.unit_groups = ceil_div(all_tiles, tiles),
                            .tiles = tiles,
                            .batch_groups = ceil_div(all_row_tiles, row_tiles),
                            .row_tiles = row_tiles,
                            .chunks = tiling.chunks,
                            .held_chunks = held};
    const LaunchShape shape{
        .blocks =
            static_cast<std::uint32_t>(size.directions * layout.unit_groups * layout.batch_groups),
        .threads = kGridThreads,
        .shared_bytes = static_cast<std::uint32_t>(partial_bytes + (held * chunk_bytes)),
        .cooperative = true};
    const std::size_t state_bytes = (on_cores ? size_of(dtype) : sizeof(float)) * 2 *
                                    size.directions * layout.batch_groups * row_tiles * kGridRows *
                                    tiling.chunks * tiling.depth;
    best = {layout, shape, state_bytes};
  }
  return best;
}

}  // namespace gpubench::rnn_relu

#include "kernels/rnn_relu/simt_layouts.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "core/arithmetic.h"
#include "core/heartbeat.h"

namespace gpubench::rnn_relu {
namespace {

constexpr int kMostBlockUnits = kWideWarps * kWideTiles * kMatrixRows;

// Those of kernels/common/matrix_cores.h.
int matrix_columns(const DeviceInfo& device) { return device.vendor == Vendor::amd ? 16 : 8; }
int matrix_depth(Dtype dtype) { return kMatrixChunkBytes / static_cast<int>(size_of(dtype)); }

std::optional<BlockPlan> plan_fma_block(int hidden) {
  constexpr std::array kChunks{1, 2, 4, 5, 7};
  const auto* chunks = std::ranges::lower_bound(kChunks, ceil_div(hidden, kFmaDepth));
  if (chunks == kChunks.end()) return std::nullopt;
  const int units = *chunks * kFmaDepth;
  return BlockPlan{.width = "x" + std::to_string(*chunks),
                   .weights = {.rows = units, .depth = kFmaDepth, .chunks = *chunks},
                   .sequences = 1,
                   .threads = units};
}

std::optional<BlockPlan> plan_matrix_block(int hidden, Dtype dtype, const DeviceInfo& device) {
  const int warp_units = kMatrixRows * (hidden <= kNarrowUnits ? 1 : kWideTiles);
  const int warps = ceil_div(hidden, warp_units);
  const int chunks = ceil_div(warps * warp_units, matrix_depth(dtype));
  BlockPlan plan{.sequences = matrix_columns(device),
                 .threads = warps * device.warp_size,
                 .has_launch_shared = true};
  if (hidden <= kNarrowUnits) {
    plan.held_chunks = static_cast<int>(std::bit_ceil(static_cast<unsigned>(chunks)));
    plan.width = "x" + std::to_string(plan.held_chunks);
  } else {
    plan.held_chunks = wide_held_chunks(device.warp_size, plan.sequences);
    plan.width = "wide";
  }
  plan.weights = {.rows = warps * warp_units,
                  .depth = matrix_depth(dtype),
                  .chunks = std::max(chunks, plan.held_chunks),
                  .is_swizzled = true};
  if (plan.shared_bytes(false) > device.shared_bytes) return std::nullopt;
  return plan;
}

// One team's product in the grid kernel.
struct Product {
  int lanes;
  int units;
  int depth;
  int units_at_once;
};

Product grid_product(Products products, Dtype dtype, const DeviceInfo& device) {
  if (products == Products::fma)
    return {kFmaLanes, kFmaUnits, kFmaDepth, fma_units_at_once(size_of(dtype))};
  return {device.warp_size, matrix_columns(device), matrix_depth(dtype), kMatrixUnitsAtOnce};
}

}  // namespace

std::vector<float> tile_matrix(std::span<const float> matrix, std::int64_t depth,
                               const Tiling& tiling, std::int64_t bands) {
  std::vector<float> tiled(bands * tiling.rows * tiling.chunks * tiling.depth);
  for (std::int64_t row = 0; row < std::ssize(matrix) / depth; ++row) {
    for (int k = 0; k < depth; k += tiling.run()) {
      std::copy_n(&matrix[(row * depth) + k], std::min<std::int64_t>(tiling.run(), depth - k),
                  &tiled[tiling.offset(row, k)]);
    }
    heartbeat();
  }
  return tiled;
}

bool BlockPlan::fuses(std::int64_t steps, std::int64_t input_width) const {
  // Fusing saves a launch, but slows each step, since both roles share one multiprocessor.
  constexpr int kMostSteps = 128;
  return weights.rows <= kNarrowUnits && input_width <= weights.rows && steps <= kMostSteps;
}

std::uint32_t BlockPlan::shared_bytes(bool is_fused) const {
  if (!has_launch_shared) return 0;
  const auto memory = MatrixBlockMemory::of(weights, held_chunks, sequences, is_fused);
  return (memory.vectors + memory.rest) * (kMatrixChunkBytes / tiled::kChunkWords);
}

std::optional<BlockPlan> plan_block(std::int64_t hidden, Products products, Dtype dtype,
                                    const DeviceInfo& device) {
  if (hidden > kMostBlockUnits) return std::nullopt;
  return products == Products::fma ? plan_fma_block(static_cast<int>(hidden))
                                   : plan_matrix_block(static_cast<int>(hidden), dtype, device);
}

int widest_in_block(Products products, Dtype dtype, const DeviceInfo& device) {
  int units = kMostBlockUnits;
  while (units > 0 && !plan_block(units, products, dtype, device)) units -= kMatrixRows;
  return units;
}

std::optional<GridPlan> plan_grid(const Dimensions& size, Products products, Dtype dtype,
                                  const DeviceInfo& device) {
  if (!device.has_grid_barrier) return std::nullopt;
  const Product product = grid_product(products, dtype, device);
  const auto element = static_cast<std::int64_t>(size_of(dtype));
  const int teams = kGridThreads / product.lanes;
  const int round_depth = teams * product.depth;
  const int rounds = ceil_div(static_cast<int>(size.hidden), round_depth);
  const int at_once = product.units_at_once / product.units;
  const int blocks = device.processors / static_cast<int>(size.directions);
  const int all_tiles = ceil_div(static_cast<int>(size.hidden), product.units);
  const int all_row_tiles = ceil_div(static_cast<int>(size.batch), kGridRows);

  // Each block reads the whole state of its sequences at every step. Splitting the batch saves some
  // of that, but needs more copies of the weights, so it is done only while they all stay on chip
  // and one pass over the state serves them all.
  std::optional<GridPlan> best;
  std::int64_t least_cost = std::numeric_limits<std::int64_t>::max();
  for (int split = 1; split <= std::min(blocks, all_row_tiles); ++split) {
    const int tiles = ceil_div(all_tiles, blocks / split);
    const int row_tiles = ceil_div(all_row_tiles, split);
    const std::int64_t partial_bytes =
        std::int64_t{sizeof(float)} * teams * std::min(tiles, at_once) * kGridRows * product.units;
    const std::int64_t round_bytes = element * tiles * product.units * round_depth;
    if (partial_bytes > device.shared_bytes) break;
    const auto held = static_cast<int>(
        std::min<std::int64_t>(rounds, (device.shared_bytes - partial_bytes) / round_bytes));
    if (split > 1 && (held < rounds || tiles > at_once)) break;

    // Reading a tile of the state is taken to cost as much as multiplying it by two of weights.
    const std::int64_t cost = std::int64_t{row_tiles} * (tiles + 2);
    if (cost >= least_cost) continue;
    least_cost = cost;
    const GridLayout layout{.unit_groups = ceil_div(all_tiles, tiles),
                            .tiles = tiles,
                            .batch_groups = ceil_div(all_row_tiles, row_tiles),
                            .row_tiles = row_tiles,
                            .rounds = rounds,
                            .held_rounds = held};
    const std::int64_t groups = size.directions * layout.batch_groups;
    best = {
        .layout = layout,
        .weights = {.rows = tiles * product.units,
                    .depth = product.depth,
                    .chunks = rounds * teams,
                    .is_swizzled = products != Products::fma},
        .shape = {.blocks = static_cast<std::uint32_t>(groups * layout.unit_groups),
                  .threads = kGridThreads,
                  .shared_bytes = static_cast<std::uint32_t>(partial_bytes + (held * round_bytes)),
                  .cooperative = true},
        .state_bytes = static_cast<std::size_t>(element * 2 * groups * row_tiles * kGridRows *
                                                rounds * round_depth)};
  }
  return best;
}

}  // namespace gpubench::rnn_relu

// How the persistent kernels' work and weights are laid out on a device.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/rnn_relu/args.h"
#include "kernels/rnn_relu/methods.h"

namespace gpubench::rnn_relu {

// A row-major matrix, with zeros up to that many bands.
std::vector<float> tile_matrix(std::span<const float> matrix, std::int64_t depth,
                               const Tiling& tiling, std::int64_t bands);

struct BlockPlan {
  std::string width;  // The end of the kernel's name.
  Tiling weights;     // One band.
  int sequences;      // In each block.
  int threads;        // For each role.
  int held_chunks;
  bool has_launch_shared;

  // Whether the block had better project an input of that width itself.
  [[nodiscard]] bool fuses(std::int64_t steps, std::int64_t input_width) const;
  [[nodiscard]] std::uint32_t shared_bytes(bool is_fused) const;
};

// Absent if one block cannot hold the weights.
std::optional<BlockPlan> plan_block(std::int64_t hidden, Products products, Dtype dtype,
                                    const DeviceInfo& device);
// The most units that it can hold.
int widest_in_block(Products products, Dtype dtype, const DeviceInfo& device);

struct GridPlan {
  GridLayout layout;
  Tiling weights;  // A band for each group of units.
  LaunchShape shape;
  std::size_t state_bytes;
};

// At most one block for each multiprocessor. Absent if no such grid can be resident.
std::optional<GridPlan> plan_grid(const Dimensions& size, Products products, Dtype dtype,
                                  const DeviceInfo& device);

}  // namespace gpubench::rnn_relu

// How the persistent kernels' work and weights are laid out on a device.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/rnn_relu/args.h"
#include "kernels/rnn_relu/methods.h"

namespace gpubench::rnn_relu {

// For weights of that depth.
Tiling weight_tiling(Products products, Dtype dtype, std::int64_t depth);
// A row-major matrix, with zeros up to that many rows.
std::vector<float> tile_matrix(std::span<const float> matrix, std::int64_t depth,
                               const Tiling& tiling, std::int64_t padded_rows);

// The most units that persistent_block takes.
int widest_in_block(Products products, Dtype dtype);

struct GridPlan {
  GridLayout layout;
  LaunchShape shape;
  std::size_t state_bytes;
};

// At most one block for each multiprocessor. Absent if no such grid can be resident.
std::optional<GridPlan> plan_grid(const Dimensions& size, Products products, Dtype dtype,
                                  const DeviceInfo& device);

}  // namespace gpubench::rnn_relu

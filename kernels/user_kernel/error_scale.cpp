#include "kernels/user_kernel/error_scale.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/random.h"

namespace gpubench::user_kernel {
namespace {

using Sorted = std::span<const double>;

// How many elements are looked at.
constexpr std::size_t kOfBuffer = 4096;
constexpr std::size_t kOfSparseBuffer = 16384;
constexpr std::size_t kOfRow = 128;
constexpr std::size_t kOfColumn = 64;
// What stands for a row in a buffer that has none.
constexpr std::size_t kBlock = 64;

// All of a few, or some of many. A stride could keep in step with a mask.
std::size_t pick(std::size_t look, std::size_t looks, std::size_t count) {
  return count <= looks ? look : Random(kDataSeed).at(look) % count;
}

double median_of(Sorted sizes) { return sizes[(sizes.size() - 1) / 2]; }

// The largest median that sums of one scale could have, and still give so many small values.
// Fewer than a share t of such sums cancel to below t times their median, so the chance that k of
// n do is below (e n t / k)^k. Up to a tenth may cancel by design, as on a diagonal.
double largest_plausible(Sorted sizes) {
  constexpr double kChance = 1e-9;
  const std::size_t fewest = std::max<std::size_t>(3, sizes.size() / 10);
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t k = sizes.size(); k >= fewest; k = k * 7 / 8) {
    const auto few = static_cast<double>(k);
    const double share = few / static_cast<double>(sizes.size()) / std::numbers::e;
    least = std::min(least, sizes[k - 1] / (share * std::pow(kChance, 1 / few)));
  }
  return least;
}

// The median, or where the values are of several scales, that of the smallest.
double typical(Sorted sizes) {
  while (true) {
    const double bound = largest_plausible(sizes);
    if (bound >= median_of(sizes)) return median_of(sizes);
    sizes = sizes.first(std::ranges::upper_bound(sizes, bound) - sizes.begin());
  }
}

// The scale of a row or a column is the usual one, unless its values show otherwise.
double scale_of(Sorted sizes, double usual) {
  constexpr std::size_t kEnoughForMedian = 32;
  if (sizes.empty()) return usual;
  const double own = typical(sizes);
  if (own > 2 * usual) return own;
  const double bound = largest_plausible(sizes);
  if (bound >= usual) return usual;
  return sizes.size() >= kEnoughForMedian ? own : bound;
}

// Sums that may cancel take every magnitude down to zero. A filler is many values that are nearly
// the same, with none for a long way below.
std::vector<std::pair<double, double>> find_fillers(Sorted sizes) {
  constexpr double kGap = 8;
  constexpr std::size_t kEqual = 3;
  constexpr std::size_t kClose = 12;
  constexpr double kCloseness = 1.25;
  std::vector<std::pair<double, double>> fillers;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const auto crowd = [&](std::size_t count, double within) {
      return i + count <= sizes.size() && sizes[i + count - 1] <= within * sizes[i];
    };
    if ((i == 0 || sizes[i] > kGap * sizes[i - 1]) &&
        (crowd(kEqual, 1) || crowd(kClose, kCloseness)))
      fillers.emplace_back(sizes[i] / 2, sizes[i] * kGap);
  }
  return fillers;
}

}  // namespace

ErrorScale::ErrorScale(const Slot& slot, std::span<const std::byte> expected)
    : slot_(slot), expected_(expected) {
  const Sizes all = sizes_in(0, slot.count, kOfBuffer);
  fillers_ = find_fillers(all);
  Sizes rest = fillers_.empty() ? all : sizes_in(0, slot.count, kOfBuffer);
  if (!fillers_.empty() && rest.size() < kOfRow) rest = sizes_in(0, slot.count, kOfSparseBuffer);
  if (!rest.empty()) {
    overall_ = typical(rest);
  } else if (!all.empty()) {
    // The ones of an identity matrix are the scale of its zeros. A mask's filler is not.
    overall_ = std::min(all.front(), 1.0);
  }

  std::size_t last_axis = 1;
  for (const std::int64_t extent : slot.shape) {
    if (extent > 1) last_axis = static_cast<std::size_t>(extent);
  }
  if (last_axis == 1 || last_axis == slot.count) return;
  columns_ = last_axis;
  constexpr std::size_t kFewestRows = 8;
  const std::size_t rows = slot.count / columns_;
  if (rows < kFewestRows) return;
  column_factors_ = std::vector<std::atomic<double>>(columns_);
  for (std::size_t look = 0; look < std::min(rows, kOfColumn); ++look) {
    const std::size_t row = pick(look, kOfColumn, rows);
    sampled_rows_.emplace_back(row, of_row(row));
  }
}

double ErrorScale::at(std::size_t index, Cursor& cursor) const {
  const std::size_t length = columns_ != 0 ? columns_ : kBlock;
  const std::size_t row = index / length;
  if (cursor.row != row) cursor = {row, columns_ != 0 ? of_row(row) : of_block(row)};
  return sampled_rows_.empty() ? cursor.scale : cursor.scale * column_factor(index % length);
}

double ErrorScale::size_at(std::size_t index) const {
  const double size = std::abs(
      static_cast<double>(load_element(slot_.type, &expected_[index * size_of(slot_.type)])));
  const auto has_it = [&](const auto& range) { return size >= range.first && size < range.second; };
  return std::isfinite(size) && std::ranges::none_of(fillers_, has_it) ? size : 0;
}

ErrorScale::Sizes ErrorScale::sizes_in(std::size_t begin, std::size_t count,
                                       std::size_t looks) const {
  std::vector<std::size_t> places(std::min(count, looks));
  for (std::size_t look = 0; look < places.size(); ++look) places[look] = pick(look, looks, count);
  // An element that was picked twice would pass for two that are equal.
  std::ranges::sort(places);
  places.erase(std::ranges::unique(places).begin(), places.end());
  Sizes sizes;
  for (const std::size_t place : places) {
    if (const double size = size_at(begin + place); size > 0) sizes.push_back(size);
  }
  std::ranges::sort(sizes);
  return sizes;
}

double ErrorScale::of_row(std::size_t row) const {
  return scale_of(sizes_in(row * columns_, columns_, kOfRow), overall_);
}

double ErrorScale::of_block(std::size_t block) const {
  // Where a prefix sum crosses zero, a whole block is small and has the error of larger ones.
  constexpr double kFarSmaller = 1024;
  constexpr double kMixed = 64;
  const auto sizes_of = [&](std::size_t which) {
    const std::size_t begin = std::min(which * kBlock, slot_.count);
    return sizes_in(begin, std::min(kBlock, slot_.count - begin), kBlock);
  };
  const auto scale = [&](const Sizes& sizes) {
    const double own = scale_of(sizes, overall_);
    return own * kFarSmaller < overall_ ? own : std::max(own, overall_);
  };
  const Sizes sizes = sizes_of(block);
  const double own = scale(sizes);
  if (sizes.empty() || sizes.back() < kMixed * own) return own;
  // A row of larger values may begin or end within it.
  return std::max({own, scale(sizes_of(block + 1)), block > 0 ? scale(sizes_of(block - 1)) : 0});
}

double ErrorScale::column_factor(std::size_t column) const {
  std::atomic<double>& known = column_factors_[column];
  if (const double factor = known.load(std::memory_order_relaxed); factor != 0) return factor;
  Sizes shares;
  for (const auto& [row, scale] : sampled_rows_) {
    const double share = size_at((row * columns_) + column) / scale;
    if (share > 0 && std::isfinite(share)) shares.push_back(share);
  }
  std::ranges::sort(shares);
  const double factor = scale_of(shares, 1);
  known.store(factor, std::memory_order_relaxed);
  return factor;
}

}  // namespace gpubench::user_kernel

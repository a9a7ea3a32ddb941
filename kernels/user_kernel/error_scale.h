// How large the terms behind an expected value probably were.
//
// A sum that cancels is small, but its rounding error is that of its terms. Only the other
// expected values tell how large those were, and only those of the same scale may be asked: not a
// mask's filler, and not rows or columns that are far larger.
#pragma once

#include <atomic>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "kernels/user_kernel/layout.h"

namespace gpubench::user_kernel {

// Its arguments must outlive it. Threads may share it, each with a cursor of its own.
class ErrorScale {
 public:
  // Remembers the row that was last asked about.
  struct Cursor {
    std::size_t row = SIZE_MAX;
    double scale = 0;
  };

  ErrorScale(const Slot& slot, std::span<const std::byte> expected);

  // Of the smallest values that are common in the buffer.
  [[nodiscard]] double overall() const { return overall_; }
  [[nodiscard]] double at(std::size_t index, Cursor& cursor) const;

 private:
  using Sizes = std::vector<double>;  // Magnitudes above zero, sorted.

  // Zero for an element that tells nothing: a zero, a filler, or one that is not finite.
  [[nodiscard]] double size_at(std::size_t index) const;
  [[nodiscard]] Sizes sizes_in(std::size_t begin, std::size_t count, std::size_t looks) const;
  [[nodiscard]] double of_row(std::size_t row) const;
  [[nodiscard]] double of_block(std::size_t block) const;
  [[nodiscard]] double column_factor(std::size_t column) const;

  const Slot& slot_;
  std::span<const std::byte> expected_;
  std::vector<std::pair<double, double>> fillers_;  // Ranges of magnitudes.
  double overall_ = 0;
  std::size_t columns_ = 0;  // Zero if the buffer has only one long axis.
  std::vector<std::pair<std::size_t, double>> sampled_rows_;  // With their scales.
  mutable std::vector<std::atomic<double>> column_factors_;   // Zero until it is needed.
};

}  // namespace gpubench::user_kernel

// Seeded data that is the same with every compiler, which <random>'s distributions do not promise.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>

namespace gpubench {

// The seed of all generated input.
inline constexpr std::uint64_t kDataSeed = 1;

// SplitMix64. Any element can be computed alone, so large buffers are filled and checked in pieces.
class Random {
 public:
  explicit Random(std::uint64_t seed) : origin_(mix(seed)) {}

  [[nodiscard]] std::uint64_t at(std::uint64_t position) const {
    return mix(origin_ + ((position + 1) * 0x9e3779b97f4a7c15U));
  }
  std::uint64_t next() { return at(position_++); }
  std::uint64_t below(std::uint64_t bound) { return next() % bound; }
  // In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11U) * 0x1p-53; }
  double uniform(double low, double high) { return low + ((high - low) * uniform()); }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }
  template <typename T>
  void shuffle(std::span<T> items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

 private:
  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31U);
  }

  std::uint64_t origin_;
  std::uint64_t position_ = 0;
};

}  // namespace gpubench

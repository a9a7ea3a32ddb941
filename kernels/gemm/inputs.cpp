#include "kernels/gemm/inputs.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/element.h"
#include "core/large_vector.h"
#include "core/parallel.h"
#include "kernels/common/random_at.h"

namespace gpubench::gemm {
namespace {

// Some processors add pairs of int8 products in 16 bits, which larger values could overflow.
constexpr double kLargestInt8 = 63;
constexpr double kInt8Deviation = 16;
constexpr double kLargestNormal = 5;
constexpr double kSignsInALine = 400;

enum class Role : std::uint8_t { a, b, c };

// Some matrix units take a subnormal number for zero, so there are none.
double smallest_normal(Dtype dtype) {
  if (dtype == Dtype::fp8_e4m3 || dtype == Dtype::fp8_e4m3fnuz) return 0x1p-6;
  return 0x1p-14;
}

void store_input(Dtype dtype, double value, std::byte* to) {
  if (!is_floating(dtype)) value = std::round(std::clamp(value, -kLargestInt8, kLargestInt8));
  if (std::abs(value) < smallest_normal(dtype)) value = 0;
  if (dtype == Dtype::tf32) {
    // Here, since libraries round it in different ways.
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    value = std::bit_cast<float>((bits + 0x1000U) & 0xffffe000U);
  }
  store_element(dtype, value, to);
}

// A pattern is a table of values, and a way to choose an entry for each element.
class PatternTable {
 public:
  PatternTable(Pattern pattern, Role role, Dtype dtype, std::int64_t depth, std::size_t elements)
      : pattern_(pattern),
        random_(kDataSeed + static_cast<std::uint64_t>(role)),
        width_(size_of(dtype)) {
    constexpr std::size_t kMostEntries = 1U << 16U;
    const bool is_whole = !is_floating(dtype);
    const std::size_t entries = std::min(kMostEntries, std::bit_ceil(16 * elements));
    std::vector<double> values;
    switch (pattern) {
      case Pattern::normal:
        for (std::size_t i = 0; i < entries; ++i) {
          values.push_back(
              std::clamp(normal_at(random_, i * kWordsPerNormal), -kLargestNormal, kLargestNormal) *
              (is_whole ? kInt8Deviation : 1));
        }
        break;
      case Pattern::trig:
        for (std::size_t i = 0; i < std::min(elements, kSinePeriod); ++i)
          values.push_back(std::sin(static_cast<double>(i)) * (is_whole ? kLargestInt8 : 1));
        break;
      case Pattern::integers:
        values = {-2, -1, 0, 1, 2};
        break;
      case Pattern::constant:
        values = {role == Role::b ? 2.0 : 1.0};
        break;
      case Pattern::zeros:
        values = {0};
        break;
      case Pattern::only_c:
        values = role == Role::c ? std::vector<double>{-3, -2, -1, 1, 2, 3} : std::vector{0.0};
        break;
      case Pattern::sparse_signs:
        values = role == Role::c ? std::vector{0.0} : std::vector{-1.0, 1.0};
        if (role == Role::b) {
          values.resize(
              static_cast<std::size_t>(2 * std::ceil(static_cast<double>(depth) / kSignsInALine)));
        }
        break;
    }
    entries_ = values.size();
    table_.resize(entries_ * width_);
    for (std::size_t i = 0; i < entries_; ++i) store_input(dtype, values[i], &table_[i * width_]);
  }

  void fill(std::span<std::byte> to) const {
    for_each_chunk(to.size() / width_, grain_for(4), [&](std::size_t begin, std::size_t end) {
      if (width_ == 1) fill_range<1>(to, begin, end);
      if (width_ == 2) fill_range<2>(to, begin, end);
      if (width_ == 4) fill_range<4>(to, begin, end);
      if (width_ == 8) fill_range<8>(to, begin, end);
    });
  }

 private:
  // It is within 2e-5 of a whole number of turns.
  static constexpr std::size_t kSinePeriod = 103'993;

  template <std::size_t kWidth>
  void fill_range(std::span<std::byte> to, std::size_t begin, std::size_t end) const {
    for (std::size_t i = begin; i < end; ++i) {
      const std::size_t entry =
          pattern_ == Pattern::trig ? i % kSinePeriod : ((random_.at(~i) >> 32U) * entries_) >> 32U;
      std::memcpy(&to[i * kWidth], &table_[entry * kWidth], kWidth);
    }
  }

  Pattern pattern_;
  Random random_;
  std::size_t width_;
  std::size_t entries_ = 0;
  std::vector<std::byte> table_;
};

}  // namespace

Inputs make_inputs(const Problem& problem, Pattern pattern) {
  const auto make = [&](Role role, Dtype dtype, double bytes) {
    auto values = large_vector<std::byte>(static_cast<std::size_t>(bytes));
    if (!values.empty())
      PatternTable(pattern, role, dtype, problem.k, values.size() / size_of(dtype)).fill(values);
    return values;
  };
  Inputs inputs{pattern};
  inputs.a = make(Role::a, problem.dtype, problem.bytes_of(problem.a));
  inputs.b = make(Role::b, problem.dtype, problem.bytes_of(problem.b));
  inputs.c = make(Role::c, problem.out_dtype, problem.bytes_of_c());
  return inputs;
}

double largest_output(const Problem& problem, Pattern pattern) {
  constexpr double kDeviations = 8;
  const bool is_whole = problem.dtype == Dtype::int8;
  const auto k = static_cast<double>(problem.k);
  const double at_random = (kDeviations * std::sqrt(k)) + (kLargestNormal * kLargestNormal);
  double product = 0;
  // A case of zeros or constants is also checked on normal values.
  if (pattern == Pattern::normal || pattern == Pattern::zeros || pattern == Pattern::constant)
    product = at_random * (is_whole ? std::pow(kInt8Deviation, 2) : 1);
  if (pattern == Pattern::trig) product = k * (is_whole ? std::pow(kLargestInt8, 2) : 1);
  if (pattern == Pattern::integers) product = 2 * at_random;
  if (pattern == Pattern::constant) product = std::max(product, 2 * k);
  // Every case is also run on the sparse signs.
  product = std::max(product, kDeviations * std::sqrt(std::min(k, kSignsInALine)));
  return (std::abs(problem.alpha) * product) +
         (std::abs(problem.beta) * (is_whole ? kLargestInt8 : kLargestNormal));
}

}  // namespace gpubench::gemm

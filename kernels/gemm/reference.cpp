#include "kernels/gemm/reference.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>
#include <mutex>

#include "core/arithmetic.h"
#include "core/element.h"
#include "core/errors.h"
#include "core/parallel.h"
#include "core/random.h"
#include "workload/workload.h"

namespace gpubench::gemm {
namespace {

const float* every_value_of(Dtype dtype) {
  static std::mutex mutex;
  static std::map<Dtype, std::vector<float>> tables;
  const std::scoped_lock lock(mutex);
  std::vector<float>& table = tables[dtype];
  for (std::size_t bits = table.size(); bits >> (8 * size_of(dtype)) == 0; ++bits) {
    table.push_back(
        static_cast<float>(load_element(dtype, reinterpret_cast<const std::byte*>(&bits))));
  }
  return table.data();
}

template <typename T>
T element_at(const std::byte* bytes, std::int64_t index) {
  T value{};
  std::memcpy(&value, bytes + (index * sizeof(T)), sizeof(T));
  return value;
}

// The greatest power of two that is not above it.
double binade_of(double magnitude) {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(magnitude) & 0x7ff0'0000'0000'0000U);
}

void in_parallel(std::int64_t count, std::int64_t cost_of_each,
                 const std::function<void(std::int64_t)>& body) {
  for_each_chunk(count, grain_for(cost_of_each), [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) body(static_cast<std::int64_t>(i));
  });
}

}  // namespace

Elements::Elements(Dtype dtype, std::span<const std::byte> bytes)
    : dtype_(dtype), width_(size_of(dtype)), bytes_(bytes.data()) {
  if (width_ <= 2) table_ = every_value_of(dtype);
}

double Elements::operator[](std::int64_t index) const {
  if (width_ == 1) return table_[element_at<std::uint8_t>(bytes_, index)];
  if (width_ == 2) return table_[element_at<std::uint16_t>(bytes_, index)];
  if (width_ == 8) return element_at<double>(bytes_, index);
  if (dtype_ == Dtype::int32) return element_at<std::int32_t>(bytes_, index);
  return element_at<float>(bytes_, index);
}

Reference::Reference(const Problem& problem, Inputs inputs, Leeway leeway, double budget)
    : problem_(problem),
      inputs_(std::move(inputs)),
      a_(problem.dtype, inputs_.a),
      b_(problem.dtype, inputs_.b),
      c_(problem.out_dtype, inputs_.c) {
  sample_elements();
  set_tolerances(leeway);
  choose_segments(budget);
  compute_checksums();
}

Reference::Exact Reference::compute(Place place) const {
  const auto [product, row, column] = place;
  double sum = 0;
  double largest = 0;
  for (std::int64_t k = 0; k < problem_.k; ++k) {
    sum += a_[problem_.a.at(product, row, k)] * b_[problem_.b.at(product, column, k)];
    largest = std::max(largest, std::abs(sum));
  }
  const double addend =
      problem_.beta == 0 ? 0 : problem_.beta * c_[problem_.output_at(product, row, column)];
  return {place, (problem_.alpha * sum) + addend,
          (std::abs(problem_.alpha) * largest) + std::abs(addend)};
}

void Reference::sample_elements() {
  constexpr double kSamples = 256;
  const double outputs = problem_.outputs();
  samples_.resize(static_cast<std::size_t>(std::min(outputs, kSamples)));
  const Random random(kDataSeed);
  in_parallel(std::ssize(samples_), 8 * problem_.k, [&](std::int64_t i) {
    const auto index = static_cast<std::int64_t>(
        outputs <= kSamples ? i : random.at(i) % static_cast<std::uint64_t>(outputs));
    const std::int64_t column = index / problem_.m;
    samples_[i] = compute({column / problem_.n, index % problem_.m, column % problem_.n});
  });
}

// Each addition errs by a part of the sum so far. Errors of rounding grow as the root of k, and
// those of truncation as k.
void Reference::set_tolerances(Leeway leeway) {
  const Pattern pattern = inputs_.pattern;
  const bool is_whole =
      pattern == Pattern::zeros || pattern == Pattern::only_c ||
      ((pattern == Pattern::integers || pattern == Pattern::constant) && !leeway.narrows_sums);
  const bool is_scaled_exactly =
      pattern == Pattern::sparse_signs && std::abs(problem_.alpha) == binade_of(problem_.alpha);
  is_exact_ =
      problem_.dtype == Dtype::int8 || is_scaled_exactly ||
      (is_whole && problem_.alpha == std::trunc(problem_.alpha) &&
       problem_.beta == std::trunc(problem_.beta) && largest_output(problem_, pattern) < 0x1p24);

  if (problem_.out_dtype == Dtype::int32) {
    // oneDNN scales in fp32.
    output_error_ = problem_.alpha == 1 && problem_.beta == 0 ? 0 : 4 * epsilon_of(Dtype::fp32);
    exact_below_ = 0x1p22;
    return;
  }
  output_error_ = epsilon_of(problem_.out_dtype) / (leeway.truncates_output ? 1 : 2);
  if (is_exact_) {
    exact_below_ =
        (is_scaled_exactly ? std::abs(problem_.alpha) : 1) * 2 / epsilon_of(problem_.out_dtype);
    return;
  }
  const auto k = static_cast<double>(problem_.k);
  const double rounding = epsilon_of(problem_.sum_dtype()) / 2;
  // The reference rounds too, which matters where the sums are doubles.
  double share = (rounding * ((2 * std::sqrt(k)) + 8)) + (0x1p-49 * (std::sqrt(k) + 16));
  relative_error_ = 4 * rounding;
  if (leeway.truncates_sums) {
    share += k * rounding / 2;
    relative_error_ += 2 * k * rounding;
  }
  if (leeway.narrows_sums) {
    share += 0x1p-10;
    relative_error_ += 0x1p-7;
  }
  absolute_error_ =
      share * std::ranges::max(samples_, {}, &Exact::largest_partial_sum).largest_partial_sum;
  if (problem_.out_dtype == Dtype::fp16)
    absolute_error_ += 0x1p-14;  // A subnormal may become zero.
}

double Reference::allowed_error(double found) const {
  const double size = std::abs(found);
  if (size < exact_below_) return 0;
  return (output_error_ * binade_of(size)) + (relative_error_ * size) + absolute_error_;
}

void Reference::choose_segments(double budget) {
  constexpr double kLongest = 256;
  constexpr double kLongestExact = 1024;  // Its sum still fits a double.
  constexpr double kMostKept = 0x1p24;
  const auto m = static_cast<double>(problem_.m);
  const auto k = static_cast<double>(problem_.k);
  const double for_time = is_exact_ && inputs_.pattern == Pattern::sparse_signs
                              ? kLongestExact
                              : std::min(problem_.outputs() * k / budget, kLongest);
  const double for_memory =
      std::max(problem_.outputs(), static_cast<double>(problem_.batch) * m * k) / kMostKept;
  segment_ = static_cast<std::int64_t>(
      std::ceil(std::min({m, kLongestExact, std::max({1.0, for_time, for_memory})})));
  segments_ = ceil_div(problem_.m, segment_);

  // From 1 to 2 in size, with few enough bits that exact sums stay so.
  Random random(kDataSeed + 1);
  weights_.resize(problem_.m);
  for (double& weight : weights_) {
    weight = 1 + (static_cast<double>(random.below(1024)) / 1024);
    if (random.below(2) != 0) weight = -weight;
  }
}

// [product][segment][k]
std::vector<double> Reference::sum_rows_of_a() const {
  const Factor& a = problem_.a;
  std::vector<double> sums(problem_.batch * segments_ * problem_.k);
  in_parallel(problem_.batch * segments_, segment_ * problem_.k, [&](std::int64_t index) {
    const std::int64_t product = index / segments_;
    const std::int64_t first = index % segments_ * segment_;
    const std::int64_t end = std::min(first + segment_, problem_.m);
    double* const own = &sums[index * problem_.k];
    const Elements values = a_;
    // A few at a time, which suits the cache whichever way A lies.
    constexpr std::int64_t kRows = 8;
    for (std::int64_t top = first; top < end; top += a.is_along ? kRows : segment_) {
      const std::int64_t bottom = a.is_along ? std::min(top + kRows, end) : end;
      for (std::int64_t k = 0; k < problem_.k; ++k) {
        double sum = own[k];
        for (std::int64_t row = top; row < bottom; ++row)
          sum += weights_[row] * values[a.at(product, row, k)];
        own[k] = sum;
      }
    }
  });
  return sums;
}

void Reference::compute_checksums() {
  constexpr std::int64_t kColumns = 16;  // At once, so that the loop below is vectorized.
  using Columns = std::array<double, kColumns>;
  const std::vector<double> rows = sum_rows_of_a();
  const std::int64_t groups = ceil_div(problem_.n, kColumns);
  checksums_.resize(problem_.batch * problem_.n * segments_);
  in_parallel(problem_.batch * groups, kColumns * segments_ * problem_.k, [&](std::int64_t index) {
    const std::int64_t product = index / groups;
    const std::int64_t first = index % groups * kColumns;
    const std::int64_t count = std::min(kColumns, problem_.n - first);
    std::vector<Columns> b(problem_.k);
    for (std::int64_t k = 0; k < problem_.k; ++k) {
      for (std::int64_t j = 0; j < count; ++j) b[k][j] = b_[problem_.b.at(product, first + j, k)];
    }
    for (std::int64_t segment = 0; segment < segments_; ++segment) {
      const double* const row = &rows[((product * segments_) + segment) * problem_.k];
      Columns sums{};
      for (std::int64_t k = 0; k < problem_.k; ++k) {
#pragma GCC unroll 16
        for (std::int64_t j = 0; j < kColumns; ++j) sums[j] += row[k] * b[k][j];
      }
      for (std::int64_t j = 0; j < count; ++j) {
        checksums_[(((product * problem_.n) + first + j) * segments_) + segment] =
            problem_.alpha * sums[j];
      }
    }
  });
}

// By Hoeffding's inequality, errors with random signs exceed kDeviations once in 10^12 checksums.
Reference::ColumnSummary Reference::check_column(const Elements& d, std::int64_t product,
                                                 std::int64_t column) const {
  constexpr double kDeviations = 7.5;
  ColumnSummary summary;
  const std::int64_t top = problem_.output_at(product, 0, column);
  for (std::int64_t segment = 0; segment < segments_; ++segment) {
    double error = -checksums_[(((product * problem_.n) + column) * segments_) + segment];
    double worst = 0;
    double squares = 0;
    const std::int64_t first = segment * segment_;
    for (std::int64_t row = first; row < std::min(first + segment_, problem_.m); ++row) {
      const double found = d[top + row];
      error +=
          weights_[row] * (problem_.beta == 0 ? found : found - (problem_.beta * c_[top + row]));
      const double allowed = std::abs(weights_[row]) * allowed_error(found);
      worst += allowed;
      squares += allowed * allowed;
      summary.squares += found * found;
    }
    const double allowed = std::min(worst, kDeviations * std::sqrt(squares));
    if (!std::isfinite(error) || std::abs(error) > allowed)
      blame_segment(d, {product, first, column});
    summary.unseen_error = std::max(summary.unseen_error, allowed);
  }
  return summary;
}

void Reference::blame_segment(const Elements& d, Place first) const {
  Exact worst{};
  double worst_found = 0;
  double excess = -std::numeric_limits<double>::infinity();
  for (Place place = first; place.row < std::min(first.row + segment_, problem_.m); ++place.row) {
    const Exact right = compute(place);
    const double found = d[problem_.output_at(place.product, place.row, place.column)];
    if (!std::isfinite(found)) reject(right, found);
    const double own = std::abs(found - right.value) - allowed_error(found);
    if (own <= excess) continue;
    excess = own;
    worst = right;
    worst_found = found;
  }
  reject(worst, worst_found);
}

void Reference::reject(const Exact& right, double found) const {
  const auto [product, row, column] = right.place;
  throw CaseFailure(Failure::wrong_result,
                    fmt::format("wrong result: D[{}, {}]{} is {:.9g}, not {:.9g}{}", row, column,
                                problem_.batch > 1 ? fmt::format(" of product {}", product) : "",
                                found, right.value,
                                inputs_.pattern >= Pattern::sparse_signs
                                    ? ", on inputs that are small whole numbers"
                                    : ""));
}

double Reference::check(std::span<const std::byte> d) const {
  const Elements found(problem_.out_dtype, d);
  const std::size_t width = size_of(problem_.out_dtype);
  const std::int64_t columns = problem_.batch * problem_.n;
  std::vector<ColumnSummary> summaries(columns);
  in_parallel(columns, 16 * problem_.m, [&](std::int64_t index) {
    summaries[index] = check_column(found, index / problem_.n, index % problem_.n);
    const std::size_t end = index + 1 == columns ? d.size() : (index + 1) * problem_.ldc * width;
    const auto padding = d.first(end).subspan(((index * problem_.ldc) + problem_.m) * width);
    if (std::ranges::count(padding, std::byte{kPoison}) == std::ssize(padding)) return;
    throw CaseFailure(Failure::wrong_result,
                      fmt::format("wrong result: it wrote past the end of column {} of D", index));
  });
  for (const Exact& right : samples_) {
    const auto [product, row, column] = right.place;
    const double value = found[problem_.output_at(product, row, column)];
    if (std::abs(value - right.value) > allowed_error(value)) reject(right, value);
  }
  ColumnSummary all;
  for (const ColumnSummary& each : summaries) {
    all.squares += each.squares;
    all.unseen_error = std::max(all.unseen_error, each.unseen_error);
  }
  return all.squares > 0 ? all.unseen_error / std::sqrt(all.squares / problem_.outputs()) : 0;
}

}  // namespace gpubench::gemm

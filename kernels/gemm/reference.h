// Checks every element of D, at a small part of the cost of the product.
//
// Each column is cut into segments. A segment's elements are added up with random weights, and that
// checksum is also computed from A and B, whose rows can be weighted and added first. The weights'
// signs make rounding errors cancel, and a wrong element stand out. In a small product a segment is
// one element. Some elements are also computed one by one.
#pragma once

#include <span>
#include <vector>

#include "kernels/gemm/inputs.h"

namespace gpubench::gemm {

// What an implementation may do that plain arithmetic does not.
struct Leeway {
  bool truncates_sums = false;    // As matrix units do.
  bool narrows_sums = false;      // As they do with fp8.
  bool truncates_output = false;  // In place of rounding to the nearest.
};

// Reads the elements of one array as doubles.
class Elements {
 public:
  Elements(Dtype dtype, std::span<const std::byte> bytes);
  double operator[](std::int64_t index) const;

 private:
  Dtype dtype_;
  std::size_t width_;
  const std::byte* bytes_;
  const float* table_ = nullptr;  // Of every value, for a narrow type.
};

class Reference {
 public:
  // `budget` is the number of products that the checksums may cost before segments lengthen.
  Reference(const Problem& problem, Inputs inputs, Leeway leeway, double budget = 0x1p27);
  Reference(const Reference&) = delete;
  Reference& operator=(const Reference&) = delete;
  ~Reference() = default;

  [[nodiscard]] const Inputs& inputs() const { return inputs_; }
  // Throws CaseFailure, which names a wrong element. Padding must still hold poison. Gives the
  // largest error in one element that might have passed, over the root mean square of D.
  double check(std::span<const std::byte> d) const;  // NOLINT(modernize-use-nodiscard)

 private:
  struct Place {
    std::int64_t product;
    std::int64_t row;
    std::int64_t column;
  };
  struct Exact {
    Place place;
    double value;
    double largest_partial_sum;
  };
  struct ColumnSummary {
    double squares = 0;
    double unseen_error = 0;
  };

  [[nodiscard]] Exact compute(Place place) const;
  void sample_elements();
  void set_tolerances(Leeway leeway);
  void choose_segments(double budget);
  [[nodiscard]] std::vector<double> sum_rows_of_a() const;
  void compute_checksums();

  [[nodiscard]] double allowed_error(double found) const;
  [[nodiscard]] ColumnSummary check_column(const Elements& d, std::int64_t product,
                                           std::int64_t column) const;
  [[noreturn]] void blame_segment(const Elements& d, Place first) const;
  [[noreturn]] void reject(const Exact& right, double found) const;

  Problem problem_;
  Inputs inputs_;
  Elements a_;
  Elements b_;
  Elements c_;
  std::vector<Exact> samples_;

  bool is_exact_ = false;  // All the arithmetic is of small whole numbers.
  double relative_error_ = 0;
  double absolute_error_ = 0;
  double output_error_ = 0;  // Of rounding a value between 1 and 2.
  double exact_below_ = 0;

  std::int64_t segment_ = 1;
  std::int64_t segments_ = 1;      // In a column.
  std::vector<double> weights_;    // By row.
  std::vector<double> checksums_;  // [product][column][segment]
};

}  // namespace gpubench::gemm

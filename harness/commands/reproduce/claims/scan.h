// Picking words, numbers and options out of a line.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.h"

namespace gpubench::claims {

constexpr bool is_alphanumeric(char c) { return is_word(c) && c != '_'; }
constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// What a Pattern matched, and then each of its groups. False if it did not match.
struct Captures {
  std::vector<std::string> texts;

  explicit operator bool() const { return !texts.empty(); }
  const std::string& operator[](std::size_t group) const { return texts[group]; }
};

// A regular expression. Only scan.cpp sees <regex>, which is slow to compile.
class Pattern {
 public:
  explicit Pattern(std::string_view expression);
  ~Pattern();

  // At the start of the text, and of a long text only the start is tried.
  [[nodiscard]] Captures match(std::string_view text) const;
  [[nodiscard]] std::string erase_from(std::string_view text) const;

 private:
  struct Compiled;
  std::string literal_start_;
  std::unique_ptr<const Compiled> compiled_;
};

std::vector<std::string> words_of(std::string_view text, std::string_view separators = " ");

// Digits alone, and at most `most`.
std::optional<std::int64_t> whole_number(std::string_view word, std::int64_t most);
// The number of a GPU, a NUMA node or a rank.
std::optional<int> index_from(std::string_view word);

inline constexpr std::int64_t kMostBufferBytes = std::int64_t{1} << 44U;
inline constexpr std::int64_t kMostRepeats = 1'000'000;

// A number as it was printed.
struct Figure {
  std::string text;
  double value = 0;
  double rounding = 0;
  int decimals = 0;
};

// The values that a printed figure, or a product of such, may stand for.
struct Bounds {
  double least = 0;
  double most = 0;

  static Bounds of(const Figure& figure, double scale = 1) {
    return {(figure.value - figure.rounding) * scale, (figure.value + figure.rounding) * scale};
  }
  [[nodiscard]] Bounds times(const Bounds& other) const {
    return {least * other.least, most * other.most};
  }
  // With room for a tool's own arithmetic.
  [[nodiscard]] bool holds(double value) const {
    return value >= least * 0.9999 && value <= most * 1.0001;
  }
};

// "55.30" or "1.3e+06". Never negative, nor too large to be a measurement.
std::optional<Figure> figure_from(std::string_view word);
// As a C++ stream prints by default: six digits, less the zeros at their end.
std::optional<Figure> six_digit_figure_from(std::string_view word);

// What a tool prints when it divides by a time of zero.
inline bool is_not_finite(std::string_view word) {
  return word == "inf" || word == "nan" || word == "-nan";
}

}  // namespace gpubench::claims

// A matrix product as a tool ran it, and how gpubench would run the same.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "commands/reproduce/claims/recipes.h"

namespace gpubench::claims {

inline constexpr std::int64_t kMostExtent = std::int64_t{1} << 31U;

// Input data that the workload has no pattern for.
inline constexpr const char* kUniformData = "uniform";
inline constexpr const char* kPositiveIntegers = "positive integers";

// Column-major, as in BLAS.
struct GemmRun {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t batch = 1;
  std::string layout;
  std::string input;   // A dtype of gpubench's. Empty if the claim is ruled out.
  std::string output;  // Likewise, or "int32".
  std::string data;    // A pattern, or one of the two above.
  bool tuned = false;  // The tool chose among algorithms, and did not take the library's first.
  std::map<std::string, std::string> more;  // Of the workload's parameters.
  Timing timing;

  [[nodiscard]] double flop_count() const;
  // Gives the claim its label, its recipe and what differs.
  void describe(Claim& claim) const;
};

// From ROCm's names, such as "bf16_r" and "s". Empty if gpubench has no such type. `fnuz` says
// which form a plain "f8_r" has.
std::string dtype_from_rocm(std::string_view name, bool fnuz);

// ROCm's tools draw from -2 to 2 for 16 bits, and otherwise from 1 upwards.
std::string rocm_integers(std::string_view dtype);

}  // namespace gpubench::claims

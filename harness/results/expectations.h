// Whether a case did what its suite expects of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "results/figures.h"

namespace gpubench {

enum class Fulfilment : std::uint8_t { met, missed, not_judged };

template <>
inline constexpr auto kEnumNames<Fulfilment> = names("met", "missed", "not_judged");

struct ExpectationResult {
  Fulfilment verdict = Fulfilment::not_judged;
  std::optional<double> measured;
  std::string message;  // "bandwidth is 44.1 GB/s, and >= 48 GB/s is expected".
};

// A figure that is absent or unknown is `not_judged`, and never `met`.
ExpectationResult judge_expectation(const Expectation& expectation, const CaseFigures& figures);

}  // namespace gpubench

// Shortfalls gathered by what could explain them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "commands/reproduce/shortfall_causes.h"

namespace gpubench::reproduce {

// Shortfalls for which the same causes were observed, excluded and unseen.
struct Diagnosis {
  std::vector<std::size_t> checks;  // In rising order.
  std::vector<std::string> places;
  std::vector<Cause> causes;  // In the order of their statuses.

  [[nodiscard]] bool is_unexplained() const;
};

std::vector<Diagnosis> diagnose(std::span<const Check> checks,
                                std::span<const Judgement> judgements, const Results& results);

}  // namespace gpubench::reproduce

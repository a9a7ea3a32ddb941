#include "run/forecast.h"

#include <algorithm>

namespace gpubench {

void Forecast::update(std::size_t index, std::size_t rounds_left, std::optional<Cost> cost) {
  Entry& entry = cases_[index];
  count(entry, -1);
  rounds_left_ = rounds_left_ - entry.rounds_left + rounds_left;
  entry = {.rounds_left = rounds_left, .cost = cost ? cost : entry.cost};
  count(entry, 1);
}

std::optional<Cost> Forecast::rest() const {
  if (known_cases_ == 0) return std::nullopt;
  const double unknown = (static_cast<double>(rounds_left_) - known_rounds_) / known_cases_;
  return Cost{.whole = std::max(0.0, known_rest_.whole + (unknown * one_of_each_.whole)),
              .least = std::max(0.0, known_rest_.least + (unknown * one_of_each_.least))};
}

void Forecast::count(const Entry& entry, double sign) {
  if (!entry.cost) return;
  const double rounds = sign * static_cast<double>(entry.rounds_left);
  known_cases_ += sign;
  known_rounds_ += rounds;
  one_of_each_.whole += sign * entry.cost->whole;
  one_of_each_.least += sign * entry.cost->least;
  known_rest_.whole += rounds * entry.cost->whole;
  known_rest_.least += rounds * entry.cost->least;
}

}  // namespace gpubench

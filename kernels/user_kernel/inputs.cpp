#include "kernels/user_kernel/inputs.h"

#include <algorithm>
#include <cmath>

#include "core/large_vector.h"
#include "core/parallel.h"

namespace gpubench::user_kernel {
namespace {

bool is_real_input(const Operand& operand) {
  return operand.slot().is_input() && is_floating(operand.slot().type);
}

Bytes multiplied(const Slot& slot, const Bytes& values, double factor, bool reversed) {
  constexpr std::size_t kInputPiece = 1U << 16U;
  const std::size_t width = size_of(slot.type);
  Bytes products = large_vector<std::byte>(values.size());
  for_each_chunk(slot.count, kInputPiece, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const std::size_t from = reversed ? slot.count - 1 - i : i;
      store_element(slot.type, factor * load_element(slot.type, &values[from * width]),
                    &products[i * width]);
    }
  });
  return products;
}

}  // namespace

bool Inputs::are_drawn() const {
  return std::ranges::any_of(operands_, [](const Operand& each) { return each.slot().is_drawn(); });
}

bool Inputs::can_be_scaled() const { return std::ranges::any_of(operands_, is_real_input); }

void Inputs::use(std::uint64_t number) {
  for (const auto& [operand, values] : unscaled_) operand->write_initial(values);
  unscaled_.clear();
  if (number == number_) return;
  number_ = number;
  draw_again();
}

void Inputs::draw_anew() {
  if (are_drawn()) use(++latest_);
}

void Inputs::draw_again() {
  for (Operand& operand : operands_) operand.draw(number_);
}

void Inputs::scale(bool anew) {
  constexpr double kStep = 0.99;  // Even bf16 can tell one step from the next.
  if (anew) ++scalings_;
  multiply(std::pow(kStep, scalings_), false);
}

bool Inputs::halve(bool reversed) { return multiply(0.5, reversed); }

bool Inputs::multiply(double factor, bool reversed) {
  if (number_ != kSuite) use(kSuite);
  bool changed = false;
  for (Operand& operand : operands_) {
    if (!is_real_input(operand)) continue;
    Bytes& values = unscaled_[&operand];
    if (values.empty()) values = operand.read_initial();
    const Bytes products = multiplied(operand.slot(), values, factor, reversed);
    changed = changed || products != values;
    operand.write_initial(products);
  }
  return changed;
}

}  // namespace gpubench::user_kernel

// Changes a trial's input buffers, and puts the suite's values back.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "kernels/user_kernel/operand.h"

namespace gpubench::user_kernel {

// Integers that are not random never change, since they may be indices, offsets or lengths.
class Inputs {
 public:
  // The numbers of the draws that are checked.
  static constexpr std::uint64_t kSuite = 0;
  static constexpr std::uint64_t kSecond = 1;

  // They must outlive it.
  explicit Inputs(std::vector<Operand>& operands) : operands_(operands) {}

  [[nodiscard]] bool are_drawn() const;
  [[nodiscard]] bool can_be_scaled() const;
  // Of the current draw. It stays kSuite if no input is random.
  [[nodiscard]] std::uint64_t number() const { return number_; }

  // It also undoes any scaling.
  void use(std::uint64_t number);
  // These only queue the work.
  void draw_anew();
  void draw_again();

  // Multiplies the suite's floating-point values by a new factor below 1, or by the latest again.
  void scale(bool anew);
  // Likewise by a half, and perhaps in reverse order. False if that changed no value.
  bool halve(bool reversed);

 private:
  bool multiply(double factor, bool reversed);

  std::vector<Operand>& operands_;
  std::uint64_t number_ = kSuite;
  std::uint64_t latest_ = kSecond;
  int scalings_ = 0;
  std::map<Operand*, Bytes> unscaled_;
};

}  // namespace gpubench::user_kernel

// A buffer on the host, for a reference whose framework lacks the device or the dtype.
#pragma once

#include "kernels/user_kernel/operand.h"

namespace gpubench::user_kernel::python {

// Narrows a reference's value. Throws CaseFailure if it does not fit, since a function that
// overflows would otherwise agree with it.
void store_answer(const Slot& slot, Number value, std::byte* to);

class HostCopy {
 public:
  // The operand must outlive it.
  HostCopy(Operand& operand, Dtype type);

  [[nodiscard]] Dtype type() const { return type_; }
  [[nodiscard]] std::byte* data() { return values_.data(); }

  void load();
  // Only the elements that have changed since, so that poison keeps its bits.
  void store();

 private:
  Operand& operand_;
  Dtype type_;
  Bytes values_;
  Bytes loaded_;
};

}  // namespace gpubench::user_kernel::python

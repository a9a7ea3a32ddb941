// Binds a case's code and its reference to the operands. Everything here throws CaseFailure.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "kernels/user_kernel/callable.h"
#include "kernels/user_kernel/trial.h"

namespace gpubench::user_kernel {

// It and all that it is given must outlive what it binds.
class Binder {
 public:
  Binder(const Definition& definition, std::vector<Operand>& operands, Device& device,
         Stream& stream);

  [[nodiscard]] std::unique_ptr<Callable> bind_routine(const Params& params) const;
  // With the first candidate's values where it can be: a candidate whose grid is too small, say,
  // must not spoil its own reference in the same way.
  std::unique_ptr<Callable> bind_reference(const Routine& reference, const Params& params,
                                           TensorFiles& files);

 private:
  [[nodiscard]] std::unique_ptr<Callable> bind(const Routine& routine, const Params& params,
                                               std::vector<Operand*> operands) const;
  std::unique_ptr<Callable> try_to_bind(const Routine& reference, const Params& params,
                                        TensorFiles& files);

  const Definition& definition_;
  Device& device_;
  Stream& stream_;
  std::vector<Operand*> operands_;
  std::deque<Operand> reference_scalars_;
};

}  // namespace gpubench::user_kernel

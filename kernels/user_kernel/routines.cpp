#include "kernels/user_kernel/routines.h"

#include <fmt/format.h>

namespace gpubench::user_kernel {

Binder::Binder(const Definition& definition, std::vector<Operand>& operands, Device& device,
               Stream& stream)
    : definition_(definition), device_(device), stream_(stream) {
  for (Operand& operand : operands) operands_.push_back(&operand);
}

std::unique_ptr<Callable> Binder::bind_routine(const Params& params) const {
  return bind(definition_.recipe.routine, params, operands_);
}

std::unique_ptr<Callable> Binder::bind_reference(const Routine& reference, const Params& params,
                                                 TensorFiles& files) try {
  Params usual = params;
  usual.update(definition_.recipe.first_candidate);
  std::unique_ptr<Callable> bound =
      usual != params ? try_to_bind(reference, usual, files) : nullptr;
  return bound ? std::move(bound) : bind(reference, params, operands_);
} catch (const CaseFailure& failure) {
  if (reference.kind != CodeKind::python) throw;  // The others' messages name their entry.
  throw CaseFailure(failure.kind(), fmt::format("in the reference, {}", failure.what()));
}

std::unique_ptr<Callable> Binder::bind(const Routine& routine, const Params& params,
                                       std::vector<Operand*> operands) const {
  const KernelRecipe& recipe = definition_.recipe;
  const CodeFiles& code =
      &routine == &recipe.routine ? definition_.code : definition_.reference_code;
  const Binding binding{recipe, routine, code, params, std::move(operands), device_, stream_};
  if (routine.kind == CodeKind::python) return bind_python(binding);
  return routine.kind == CodeKind::library ? bind_library(binding) : bind_kernel(binding);
}

std::unique_ptr<Callable> Binder::try_to_bind(const Routine& reference, const Params& params,
                                              TensorFiles& files) try {
  std::vector<Operand*> operands = operands_;
  const std::vector<Slot> slots = lay_out(definition_.recipe, params, device_.info());
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].shape != operands[i]->slot().shape) return nullptr;
    if (!slots[i].is_buffer())
      operands[i] = &reference_scalars_.emplace_back(slots[i], files, device_, stream_);
  }
  return bind(reference, params, std::move(operands));
} catch (const std::runtime_error&) {
  return nullptr;
}

}  // namespace gpubench::user_kernel

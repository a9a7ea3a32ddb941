#include "kernels/user_kernel/python/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/json/writer.h"

namespace gpubench::user_kernel::python {
namespace {

// With the value that a kernel would get, after rounding to the type.
std::string literal_of_scalar(Operand& operand) {
  const Dtype type = operand.slot().type;
  const Number number = load_element(type, static_cast<const std::byte*>(operand.data()));
  if (type == Dtype::boolean) return literal_of(number != 0);
  if (is_floating(type)) return literal_of(static_cast<double>(number));
  return number < 0 ? fmt::to_string(static_cast<std::int64_t>(number))
                    : fmt::to_string(static_cast<std::uint64_t>(number));
}

std::string literal_of_constant(const Binding& binding, Subtree tree) {
  const auto scalar = [&](const Parameter& each) {
    return literal_of_scalar(*binding.operands[each.argument]);
  };
  if (tree.front().kind == ParameterKind::null) return "null";
  if (!tree.front().has_fields()) return scalar(tree.front());
  std::vector<std::string> items(tree.size() - 1);
  std::ranges::transform(tree.subspan(1), items.begin(), scalar);
  return fmt::format("[{}]", fmt::join(items, ","));
}

Operand* buffer_of(const Binding& binding, const Parameter& parameter) {
  if (parameter.has_fields() || parameter.kind == ParameterKind::null) return nullptr;
  Operand* const operand = binding.operands[parameter.argument];
  return operand->slot().is_buffer() ? operand : nullptr;
}

}  // namespace

std::string literal_of(const Value& value) {
  const auto* real = std::get_if<double>(&value);
  if (real == nullptr) return std::visit([](const auto& held) { return to_json(held); }, value);
  if (std::isnan(*real)) return "NaN";
  if (std::isinf(*real)) return *real < 0 ? "-Infinity" : "Infinity";
  return fmt::format("{:.17e}", *real);
}

Signature::Signature(const Binding& binding) {
  std::vector<bool> is_passed(binding.operands.size());
  for (Subtree rest : binding.recipe.passed_to_function(binding.routine.launches.front())) {
    while (!rest.empty()) {
      const Parameter& first = rest.front();
      const bool is_struct = first.kind == ParameterKind::structure;
      const Subtree tree = rest.first(is_struct ? 1 : 1 + first.descendants);
      rest = rest.subspan(tree.size());
      const Operand* const buffer = buffer_of(binding, first);
      if (is_struct || (buffer != nullptr && buffer->slot().argument->role == Role::returned))
        continue;
      passed.push_back(tree);
      if (buffer != nullptr) is_passed[first.argument] = true;
    }
  }
  for (std::size_t i = 0; i < is_passed.size(); ++i) {
    if (!binding.recipe.args[i].is_output()) continue;
    outputs.push_back(binding.operands[i]);
    if (!is_passed[i]) returned.push_back(binding.operands[i]);
  }
}

Arguments::Arguments(const Binding& binding, const Signature& signature, Object function,
                     const Staging& staging)
    : function_(std::move(function)) {
  for (const Subtree tree : signature.passed) {
    if (buffer_of(binding, tree.front()) != nullptr) {
      add_buffer(binding, tree.front(), staging);
    } else {
      fixed_.push_back(function_.call("constant", literal_of_constant(binding, tree)));
    }
  }
  for (const Object& each : fixed_) current_.push_back(&each);
}

void Arguments::add_buffer(const Binding& binding, const Parameter& parameter,
                           const Staging& staging) {
  Operand& operand = *binding.operands[parameter.argument];
  const Slot& slot = operand.slot();
  Dtype type = storage_of(slot.type);
  if (std::ranges::count(staging.lacking, type) != 0) type = Dtype::fp32;
  const auto width = static_cast<std::int64_t>(size_of(type));

  const std::int64_t offset = offset_of(parameter, slot, binding.params, binding.device.info());
  const Shape rest{static_cast<std::int64_t>(slot.count) - offset};
  const Shape& stored = offset == 0 ? slot.shape : rest;
  Shape strides(stored.size(), width);
  for (std::size_t axis = stored.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * stored[axis];
  const std::string layout =
      fmt::format(R"("dtype":"{}","shape":{},"strides":{})", name_of(type),
                  offset == 0 ? slot.without_padding().shape : rest, strides);

  const auto offset_bytes = static_cast<std::size_t>(offset * width);
  if (staging.is_on_copies) {
    const Dtype kept = type == storage_of(slot.type) ? slot.type : type;
    HostCopy& copy = copies_.try_emplace(&operand, operand, kept).first->second;
    fixed_.push_back(view(copy.data() + offset_bytes, layout));
  } else {
    sliding_.push_back({fixed_.size(), &operand, offset_bytes, layout});
    fixed_.emplace_back();
  }
}

Object Arguments::view(const std::byte* address, const std::string& layout) const {
  return function_.call("view", fmt::format(R"({{"address":{},{}}})",
                                            reinterpret_cast<std::uintptr_t>(address), layout));
}

void Arguments::extend(Sliding& sliding) {
  while (sliding.views.size() <= sliding.operand->window_index()) {
    sliding.views.push_back(
        view(sliding.operand->address_of_window(sliding.views.size()) + sliding.offset_bytes,
             sliding.layout));
  }
}

// The launches of a batch slide towards window zero.
void Arguments::prepare() {
  for (Sliding& sliding : sliding_) extend(sliding);
}

Object Arguments::tuple() {
  for (Sliding& sliding : sliding_) {
    extend(sliding);
    current_[sliding.place] = &sliding.views[sliding.operand->window_index()];
  }
  return Object::tuple_of(current_);
}

void Arguments::load_copies() {
  for (auto& [operand, copy] : copies_) copy.load();
}

void Arguments::store_copies() {
  for (auto& [operand, copy] : copies_) copy.store();
}

}  // namespace gpubench::user_kernel::python

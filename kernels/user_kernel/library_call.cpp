#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "gpubench/library.h"
#include "kernels/user_kernel/callable.h"
#include "kernels/user_kernel/library_loader.h"

namespace gpubench::user_kernel {
namespace {

gpubench_function find_function(const Routine& routine, const CodeFiles& files) {
  const SharedLibrary library = load_library(files.linked);
  const auto function = library.find<gpubench_function>(routine.entries().c_str());
  if (function != nullptr) return function;
  throw CaseFailure(Failure::bad_launch,
                    fmt::format("'{}' has no function {}; in C++ it must be extern \"C\"",
                                routine.path, in_quotes(routine.entries())));
}

class LibraryCall final : public Callable {
 public:
  explicit LibraryCall(const Binding& binding)
      : function_(find_function(binding.routine, binding.files)),
        files_(binding.files.linked),
        entry_(binding.routine.entries()),
        stream_(binding.stream) {
    for (const Subtree tree : binding.recipe.passed_to_function(binding.routine.launches.front())) {
      for (const Parameter& parameter : tree) add_argument(parameter, binding);
    }
    for (const auto& [name, value] : binding.params) {
      if (std::ranges::count(binding.recipe.variables, name) == 0) continue;
      params_.push_back(
          {texts_.emplace_back(name).c_str(), texts_.emplace_back(to_text(value)).c_str()});
    }
    call_ = {.version = GPUBENCH_LIBRARY_VERSION,
             .device = binding.device.info().index,
             .backend = binding.device.info().backend.c_str(),
             .arg_count = args_.size(),
             .args = args_.data(),
             .param_count = params_.size(),
             .params = params_.data()};
  }

  void call() override {
    for (const auto& [index, operand, offset_bytes] : sliding_)
      args_[index].data = static_cast<std::byte*>(operand->data()) + offset_bytes;
    gpubench_call own = call_;
    own.stream = stream_.native_handle();
    const int result = function_(&own);
    if (result == GPUBENCH_OK) return;
    const bool declined = result == GPUBENCH_UNSUPPORTED;
    throw CaseFailure(
        declined ? Failure::declined : Failure::fault,
        fmt::format("{} {}{}", entry_,
                    declined ? "does not support this case" : fmt::format("returned {}", result),
                    own.error != nullptr ? fmt::format(": {}", own.error) : ""));
  }

  [[nodiscard]] std::string describe() const override {
    std::string text = hash_of_loaded(files_);
    if (text.empty()) return "";
    text += " " + entry_;
    for (const gpubench_arg& argument : args_)
      text += fmt::format(" {} {}", argument.name, argument.count);
    for (const gpubench_param& param : params_)
      text += fmt::format(" {}={:?}", param.name, std::string_view(param.value));
    return text;
  }

 private:
  struct Sliding {
    std::size_t index;  // In `args_`.
    Operand* operand;
    std::size_t offset_bytes;
  };

  // A struct is passed as its fields, and a tensor map as its buffer.
  void add_argument(const Parameter& parameter, const Binding& binding) {
    if (parameter.has_fields()) return;
    if (parameter.kind == ParameterKind::null) {
      args_.push_back({.name = parameter.name.c_str(), .type = "uint8"});
      return;
    }
    Operand* const operand = binding.operands[parameter.argument];
    const Slot& slot = operand->slot();
    const std::int64_t offset = offset_of(parameter, slot, binding.params, binding.device.info());
    const std::size_t offset_bytes = offset * size_of(slot.type);
    const Shape& shape = shapes_.emplace_back(
        offset == 0 ? slot.shape : Shape{static_cast<std::int64_t>(slot.count) - offset});
    if (slot.slides()) sliding_.push_back({args_.size(), operand, offset_bytes});
    args_.push_back({.name = parameter.name.c_str(),
                     .type = texts_.emplace_back(name_of(slot.type)).c_str(),
                     .data = static_cast<std::byte*>(operand->data()) + offset_bytes,
                     .count = slot.count - offset,
                     .rank = shape.size(),
                     .shape = shape.data()});
  }

  gpubench_function function_;
  const LinkedFiles& files_;
  std::string entry_;
  Stream& stream_;
  std::deque<std::string> texts_;  // Which never moves them.
  std::vector<gpubench_arg> args_;
  std::deque<Shape> shapes_;
  std::vector<Sliding> sliding_;
  std::vector<gpubench_param> params_;
  gpubench_call call_{};
};

}  // namespace

std::unique_ptr<Callable> bind_library(const Binding& binding) {
  return std::make_unique<LibraryCall>(binding);
}

}  // namespace gpubench::user_kernel

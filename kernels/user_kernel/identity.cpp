#include "kernels/user_kernel/identity.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/files.h"
#include "workload/case_hashes.h"

namespace gpubench::user_kernel {
namespace {

class ProblemText {
 public:
  ProblemText(const KernelRecipe& recipe, const Params& params, TensorFiles& files)
      : tuned_(recipe.first_candidate), params_(params), files_(files) {}

  [[nodiscard]] std::string of(const Slot& slot) const {
    const Argument& argument = *slot.argument;
    if (argument.value) {
      if (is_only_tuned(*argument.value)) return "";
      return fmt::format("{} = {}\n", name_of(slot.type), number(argument.value, slot.value));
    }
    if (argument.role == Role::scratch) return "";
    std::string text = fmt::format("{} {}", name_of(slot.type), name_of(argument.role));
    const Slot dense = slot.without_padding();
    for (std::size_t axis = 0; axis < slot.shape.size(); ++axis)
      text += fmt::format("[{}]", number(argument.shape[axis], dense.shape[axis]));
    if (slot.padding > 0) text += "/" + number(argument.leading_dimension, slot.shape.back());
    if (slot.initial) return fmt::format("{} {}\n", text, files_.hash_of(*slot.initial, slot));
    if (!argument.init) return text + "\n";
    const InitialContents& init = *argument.init;
    text += fmt::format(" {}({}, {})", name_of(init.distribution),
                        number(init.first, slot.distribution[0]),
                        number(init.second, slot.distribution[1]));
    // Random data follows from the name and the seed.
    if (init.distribution == Distribution::normal || init.distribution == Distribution::uniform)
      text += fmt::format(" {} {}", argument.name, init.seed);
    return text + (init.is_fixed ? " fixed\n" : "\n");
  }

  // A null pointer or an alias changes the task, as a buffer's shape does.
  [[nodiscard]] std::string of(const Parameter& parameter, const std::vector<Slot>& slots,
                               const DeviceInfo& device) const {
    if (parameter.kind == ParameterKind::null) return "nullptr\n";
    if (parameter.kind != ParameterKind::alias) return "";
    const Slot& buffer = slots[parameter.argument];
    return fmt::format("{}+{}\n", buffer.argument->name,
                       number(parameter.offset, offset_of(parameter, buffer, params_, device)));
  }

 private:
  [[nodiscard]] bool is_only_tuned(const Formula& formula) const {
    const std::vector<std::string> used = formula.variables();
    return !used.empty() &&
           std::ranges::all_of(used, [&](const std::string& name) { return tuned_.has(name); });
  }

  // Where a tuner has a say in the value, the formula and its other variables stand for it.
  [[nodiscard]] std::string number(const std::optional<Formula>& formula, Number value) const {
    std::string others;
    bool tuned = false;
    if (formula) {
      for (const std::string& name : formula->variables()) {
        if (tuned_.has(name)) {
          tuned = true;
        } else if (const Value* other = params_.find(name)) {
          others += " " + to_text(*other);
        }
      }
    }
    if (formula && tuned) {
      std::string text = formula->text;
      std::erase(text, ' ');
      return text + others;
    }
    // A long double is another type on each architecture.
    const auto high = static_cast<double>(value);
    return fmt::format("{}+{}", high,
                       can_hold(Dtype::int64, value) ? static_cast<double>(value - high) : 0.0);
  }

  const Params& tuned_;
  const Params& params_;
  TensorFiles& files_;
};

std::string compiler_settings(const Routine& routine) {
  std::string text = fmt::format("{}", routine.options);
  for (const Macro& macro : routine.macros) text += fmt::format("\n{}={}", macro.name, macro.text);
  if (routine.compiler != CompilerChoice::automatic)
    text += fmt::format("\ncompiler {}", name_of(routine.compiler));
  if (routine.kind == CodeKind::python)
    text += fmt::format("\narrays {} setup {}", name_of(routine.arrays), routine.setup);
  return text;
}

// These two are empty for a plain launch with scalars and pointers, whose stored hashes lack them.
std::string passing_text(const KernelRecipe& recipe) {
  std::string text;
  for (const Parameter* each : recipe.all_parameters()) {
    if (each->kind == ParameterKind::argument && each->alignment == 1) continue;
    text += fmt::format("\n{} {} {} {} {} {}", each->name, name_of(each->kind), each->argument,
                        each->alignment, each->swizzle_bytes, each->l2_promotion_bytes);
  }
  for (const ParameterTree& global : recipe.globals) text += "\nglobal " + global.front().name;
  return text;
}

std::string launches_text(const Routine& routine) {
  std::string text;
  for (const Launch& launch : routine.launches) {
    if (launch.cluster.empty() && !launch.cooperative && !launch.args) continue;
    text += fmt::format("\n{} {} {} {}", launch.entry, launch.cluster.size(), launch.cooperative,
                        launch.args.value_or(std::vector<std::string>{"*"}));
  }
  return text;
}

}  // namespace

std::string kernel_hash(const KernelRecipe& recipe, const CodeFiles& code,
                        const CodeFiles& reference_code) {
  const Routine reference = recipe.reference.value_or(Routine{});
  const std::string settings = compiler_settings(recipe.routine);
  std::string text = fmt::format("{} {} {} {} {}", code.hash, reference_code.hash,
                                 recipe.routine.entries(), reference.entries(), settings);
  if (recipe.reference && compiler_settings(reference) != settings)
    text += "\nreference " + compiler_settings(reference);
  for (const Formula* formula : recipe.formulas()) text += "\n" + formula->text;
  for (const Argument& argument : recipe.args) {
    const InitialContents init = argument.init.value_or(InitialContents{});
    text += fmt::format("\n{} {} {} {} {}", argument.name,
                        argument.type ? name_of(*argument.type) : "dtype", name_of(argument.role),
                        name_of(init.distribution), init.seed);
    if (init.is_fixed) text += " fixed";
  }
  text += passing_text(recipe) + launches_text(recipe.routine) + launches_text(reference);
  if (recipe.rtol) text += fmt::format("\nrtol {}", *recipe.rtol);
  if (recipe.atol) text += fmt::format("\natol {}", *recipe.atol);
  if (recipe.blocks_host) text += "\nblocks_host";
  return content_hash(text);
}

std::string problem_hash(const KernelRecipe& recipe, const std::vector<Slot>& slots,
                         const Params& params, const DeviceInfo& device, TensorFiles& files) {
  const ProblemText describe(recipe, params, files);
  std::string text;
  for (const Slot& slot : slots) text += describe.of(slot);
  for (const Parameter* parameter : recipe.all_parameters())
    text += describe.of(*parameter, slots, device);
  return content_hash(text);
}

std::string check_hash(const KernelRecipe& recipe, const CodeFiles& reference_code,
                       const std::vector<Slot>& slots, TensorFiles& files) {
  if (!recipe.is_checked()) return kNoCheck;
  const auto tolerance = [](std::optional<double> given) {
    return given ? fmt::to_string(*given) : "default";
  };
  std::string text = fmt::format("rtol {} atol {}", tolerance(recipe.rtol), tolerance(recipe.atol));
  if (const std::optional<Routine>& reference = recipe.reference) {
    text += "\nreference " + reference->entries();
    // Compiled code may differ from one build of the same source to the next.
    // An installed module changes with its package's release, which a comparison notes anyway.
    const bool is_users_text = reference->kind == CodeKind::source ||
                               (reference->kind == CodeKind::python && reference->folder.empty());
    if (is_users_text && recipe.reference_is_apart) text += "\n" + reference_code.content;
  }
  for (const Slot& slot : slots) {
    if (slot.expected) text += "\nexpected " + files.hash_of(*slot.expected, slot);
  }
  return content_hash(text);
}

}  // namespace gpubench::user_kernel

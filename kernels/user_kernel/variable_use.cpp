#include "kernels/user_kernel/variable_use.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "kernels/user_kernel/build.h"

namespace gpubench::user_kernel {

std::vector<std::string> unmentioned_variables(const KernelRecipe& recipe) {
  std::string text = fmt::format("{} {}", recipe.routine.entries(), recipe.routine.options);
  for (const Macro& macro : recipe.routine.macros) text += " " + macro.text;
  for (const Formula* formula : recipe.formulas()) text += " " + formula->text;
  for (const Argument& argument : recipe.args) {
    if (!argument.type) text += " dtype";
    for (const auto& source :
         {argument.expected, argument.init.value_or(InitialContents{}).tensor}) {
      if (source) text += " " + source->file + " " + source->tensor;
    }
  }
  if (text.find("DTYPE") != std::string::npos) text += " dtype";
  const std::vector<std::string> words = identifiers_in(text);
  const std::set<std::string> used(words.begin(), words.end());
  std::vector<std::string> unmentioned = recipe.variables;
  std::erase_if(unmentioned, [&](const std::string& name) { return used.contains(name); });
  return unmentioned;
}

std::vector<std::string> unused_variables(const KernelRecipe& recipe, const CodeFiles& code) {
  // A library is told them all, and a Python function those that it takes.
  if (recipe.routine.is_function()) return {};
  std::vector<std::string> unused = unmentioned_variables(recipe);
  std::erase_if(unused, [&](const std::string& name) {
    return (name == "dtype" && code.mentioned.contains("DTYPE")) ||
           (recipe.routine.kind == CodeKind::source &&
            is_macro(recipe, recipe.routine, code, name));
  });
  return unused;
}

}  // namespace gpubench::user_kernel

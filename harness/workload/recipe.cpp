#include "workload/recipe.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>

namespace gpubench {

bool in_same_file(const Routine& one, const Routine& other) {
  std::error_code error;
  return one.path == other.path || std::filesystem::equivalent(one.path, other.path, error);
}

std::string Routine::entries() const {
  std::string text;
  for (const Launch& launch : launches) text += (text.empty() ? "" : " + ") + launch.entry;
  return text;
}

std::vector<Subtree> KernelRecipe::passed_to(const Launch& launch) const {
  if (!launch.args) return {parameters.begin(), parameters.end()};
  std::map<std::string_view, Subtree> by_name;
  for (const Parameter* each : all_parameters())
    by_name[each->name] = {each, 1 + each->descendants};
  std::vector<Subtree> passed;
  passed.reserve(launch.args->size());
  for (const std::string& name : *launch.args) passed.push_back(by_name.at(name));
  return passed;
}

std::vector<Subtree> KernelRecipe::passed_to_function(const Launch& launch) const {
  std::vector<Subtree> passed = passed_to(launch);
  if (!launch.args) passed.insert(passed.end(), globals.begin(), globals.end());
  return passed;
}

std::vector<const Parameter*> KernelRecipe::all_parameters() const {
  std::vector<const Parameter*> all;
  for (const auto* list : {&parameters, &globals}) {
    for (const Parameter& parameter : *list | std::views::join) all.push_back(&parameter);
  }
  return all;
}

bool KernelRecipe::is_own_reference() const {
  return reference && in_same_file(*reference, routine) &&
         std::ranges::count(routine.launches, reference->entries(), &Launch::entry) != 0;
}

bool KernelRecipe::is_checked() const {
  return reference ||
         std::ranges::any_of(args, [](const Argument& each) { return each.expected.has_value(); });
}

std::vector<const Formula*> KernelRecipe::formulas() const {
  std::vector<const Formula*> all;
  const auto add_list = [&](const std::vector<Formula>& list) {
    for (const Formula& formula : list) all.push_back(&formula);
  };
  const auto add = [&](const std::optional<Formula>& formula) {
    if (formula) all.push_back(&*formula);
  };
  const auto add_launches = [&](const Routine& launched) {
    for (const Launch& launch : launched.launches) {
      add_list(launch.grid);
      add_list(launch.block);
      add_list(launch.cluster);
      add(launch.shared_bytes);
    }
  };
  add_launches(routine);
  if (reference) add_launches(*reference);
  for (const Argument& argument : args) {
    add(argument.value);
    add_list(argument.shape);
    add(argument.leading_dimension);
    if (!argument.init) continue;
    add(argument.init->first);
    add(argument.init->second);
  }
  for (const Parameter* parameter : all_parameters()) {
    add(parameter->offset);
    add_list(parameter->box);
  }
  add(read_bytes);
  add(written_bytes);
  add(flop_count);
  return all;
}

}  // namespace gpubench

// Reads the values within one `kernel:`, and knows the variables that its formulas may use.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "suite/yaml_tree.h"
#include "workload/recipe.h"

namespace gpubench {

// Of variables, and also of macros, options and folders. Each is looked up among the others.
inline constexpr std::size_t kMostKernelNames = 1024;

// A single value stands for a list of one.
std::vector<const yaml::Node*> items_of(const yaml::Node* node);

// Every member throws InputError with the place of the fault.
class RecipeValues {
 public:
  // It adds the benchmark's variables to `recipe`, which must outlive it.
  RecipeValues(const yaml::Document& document, std::filesystem::path folder,
               const yaml::Node& benchmark, KernelRecipe& recipe);

  [[nodiscard]] const yaml::Document& document() const { return document_; }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  // `what` names the owner in the error.
  [[nodiscard]] const yaml::Node& required(const yaml::Node& owner, const char* key,
                                           std::string_view what) const;
  void forbid(const yaml::Node& owner, std::span<const std::string_view> keys,
              std::string_view why) const;
  void check_size(const yaml::Node& node, std::string_view key, std::size_t most) const;
  [[nodiscard]] std::vector<const yaml::Node*> limited_items(const yaml::Node& owner,
                                                             std::string_view key,
                                                             std::size_t most) const;

  [[nodiscard]] std::string text(const yaml::Node& node, std::string_view what) const;
  [[nodiscard]] std::string path(const yaml::Node& node, std::string_view what) const;
  Formula formula(const yaml::Node& node, std::string_view what);
  std::optional<Formula> formula_at(const yaml::Node& owner, std::string_view key);
  std::vector<Formula> formulas(const yaml::Node& list, std::string_view what);

  [[nodiscard]] bool has_variable(const std::string& name) const {
    return variables_.contains(name);
  }
  void add_variable(const std::string& name);

 private:
  void read_variables(const yaml::Node& benchmark);

  const yaml::Document& document_;
  std::filesystem::path folder_;
  KernelRecipe& recipe_;
  std::set<std::string> variables_;
  std::set<std::string> lowered_variables_;
};

}  // namespace gpubench

// Recipes held against the workloads, and changed by --set.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "commands/reproduce/publication.h"
#include "run/planning.h"

namespace gpubench::reproduce {

// Recipes are text, and these are the parameters that pooling their claims must know.
inline constexpr const char* kDirectionParam = "direction";
inline constexpr const char* kNumaNodeParam = "numa_node";
inline constexpr auto kGpuParams = names("src", "dst");
// And these, explaining a shortfall.
inline constexpr const char* kRanksParam = "ranks";
inline constexpr const char* kPatternParam = "pattern";
inline constexpr const char* kLibraryVersionCounter = "library_version";

// Empty if the recipe leaves it out.
std::string param_of(const Recipe& recipe, const std::string& name);
// A published product is a library's, so `auto` must not fall back on gpubench's own kernel.
void insist_on_library(Recipe& recipe);
// The values of kGpuParams, apart from `each` and `auto`.
std::set<std::string> gpus_named(const Recipe& recipe);

// Throws InputError for whatever a suite with this one case would be refused for.
Params parse_recipe(const Recipe& recipe, Workloads workloads);

// Changes the recipes, so that the suite that is saved is the one that runs, and notes each change
// among the claim's differences. Throws InputError.
void apply_overrides(std::vector<Publication>& publications, std::span<const Override> overrides,
                     Workloads workloads);
// Whether a difference is one of those notes.
bool is_override(const std::string& difference);

}  // namespace gpubench::reproduce

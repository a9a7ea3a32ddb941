#include "commands/reproduce/recipes.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "suite/measure_keys.h"

namespace gpubench::reproduce {
namespace {

constexpr std::string_view kOverrideNote = "the recipe was changed: ";

struct Assignment {
  std::optional<std::string> scope;  // "measure", or a group.
  std::string name;
  std::string value;

  [[nodiscard]] bool is_of_measure() const { return scope && to_lower(*scope) == "measure"; }
};

Assignment parse_assignment(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) throw InputError("expected KEY=VALUE");
  const std::string_view key = trim(text.substr(0, equals));
  const std::size_t dot = key.rfind('.');
  Assignment assignment{.name = to_lower(key.substr(dot + 1)),
                        .value = std::string(trim(text.substr(equals + 1)))};
  if (dot != std::string_view::npos) assignment.scope = key.substr(0, dot);
  if (assignment.value.find(',') != std::string::npos) {
    throw InputError("a claim is one figure, so it takes no list; --emit saves a suite to sweep");
  }
  return assignment;
}

void assign(Claim& claim, std::map<std::string, std::string>& settings, const Assignment& change) {
  std::string& value = settings[change.name];
  if (value == change.value) return;
  value = change.value;
  // One round is one run of the tool, however many there are.
  if (change.name == "rounds") return;
  const std::string note = fmt::format(
      "{}{}{} is {}", kOverrideNote, change.is_of_measure() ? "measure." : "", change.name, value);
  if (std::ranges::count(claim.differences, note) == 0) claim.differences.push_back(note);
}

void assign_measure(std::span<Claim* const> claims, const Assignment& change) {
  MeasureSettings trial;
  set_measure_key(trial, change.name, change.value);
  for (Claim* claim : claims) {
    for (Recipe& recipe : claim->recipes) assign(*claim, recipe.measure, change);
  }
}

void assign_param(std::span<Claim* const> claims, const Assignment& change, Workloads workloads) {
  std::set<std::string_view> known;
  for (Claim* claim : claims) {
    for (Recipe& recipe : claim->recipes) {
      const WorkloadSchema& schema = find_workload(workloads, recipe.workload).schema();
      for (const ParamSpec& spec : schema.params) known.insert(spec.name);
      if (schema.find(change.name) == nullptr) continue;
      if (change.name == "impl" && recipe.params.contains("impl") &&
          recipe.params["impl"] != change.value) {
        throw InputError(fmt::format(
            "the claim is about {}, and another kernel's time says nothing of it; --emit saves a "
            "suite to edit and run",
            in_quotes(recipe.params["impl"])));
      }
      assign(*claim, recipe.params, change);
      parse_recipe(recipe, workloads);
    }
  }
  if (known.empty() || known.contains(change.name)) return;
  if (std::ranges::count(kMeasureKeys, change.name) != 0) {
    throw InputError(
        fmt::format("'{0}' is no parameter; did you mean 'measure.{0}'?", change.name));
  }
  throw InputError(unknown_name("parameter", change.name, std::vector(known.begin(), known.end())));
}

void apply(std::vector<Publication>& publications, const Assignment& change, Workloads workloads) {
  std::vector<Claim*> claims;
  std::set<std::string_view> groups;
  for (Publication& publication : publications) {
    for (Claim& claim : publication.report.claims) {
      groups.insert(claim.group);
      if (change.is_of_measure() || change.scope.value_or(claim.group) == claim.group) {
        claims.push_back(&claim);
      }
    }
  }
  if (claims.empty()) {
    throw InputError(unknown_name("group", change.scope.value_or(""),
                                  std::vector(groups.begin(), groups.end())));
  }
  change.is_of_measure() ? assign_measure(claims, change) : assign_param(claims, change, workloads);
}

}  // namespace

std::string param_of(const Recipe& recipe, const std::string& name) {
  const auto found = recipe.params.find(name);
  return found == recipe.params.end() ? "" : found->second;
}

void insist_on_library(Recipe& recipe) {
  if (to_lower(recipe.workload) != "gemm") return;
  std::string& impl = recipe.params["impl"];
  if (impl.empty() || to_lower(impl) == kAuto) impl = "library";
}

std::set<std::string> gpus_named(const Recipe& recipe) {
  std::set<std::string> gpus;
  for (const auto& [name, text] : recipe.params) {
    if (std::ranges::count(kGpuParams, name) != 0 && text != kEach && text != kAuto)
      gpus.insert(text);
  }
  return gpus;
}

Params parse_recipe(const Recipe& recipe, Workloads workloads) {
  const Workload& workload = find_workload(workloads, recipe.workload);
  const WorkloadSchema& schema = workload.schema();
  Params written;
  for (const auto& [name, text] : recipe.params) {
    const ParamSpec* spec = schema.find(name);
    if (spec == nullptr) throw InputError(unknown_name("parameter", name, schema.param_names()));
    written.set(name, spec->parse(text));
  }
  Params completed = written;
  workload.complete(completed);
  MeasureSettings settings;
  for (const auto& [key, text] : recipe.measure) set_measure_key(settings, key, text);
  return written;
}

void apply_overrides(std::vector<Publication>& publications, std::span<const Override> overrides,
                     Workloads workloads) {
  for (const Override& change : overrides) {
    at_location({printable(change.origin)},
                [&] { apply(publications, parse_assignment(change.assignment), workloads); });
  }
}

bool is_override(const std::string& difference) { return difference.starts_with(kOverrideNote); }

}  // namespace gpubench::reproduce

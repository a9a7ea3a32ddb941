#include "commands/reproduce/checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "commands/reproduce/recipes.h"
#include "core/text.h"

namespace gpubench::reproduce {
namespace {

// A filter that leaves only GPU 3 of eight asks about GPU 3.
bool is_about_one_gpu(const Publication& publication) {
  std::set<std::string> named;
  for (const Claim& claim : publication.report.claims) {
    for (const Recipe& recipe : claim.recipes) named.merge(gpus_named(recipe));
  }
  return named == std::set<std::string>{"0"} || (named.size() == 1 && named == publication.gpus);
}

enum class Indices : std::uint8_t { kept, dropped, generalized };

std::vector<Term> terms_of(std::vector<Recipe> recipes, Indices indices, bool devices_chosen) {
  // So that a sum is the same whichever of its directions the report has first.
  std::ranges::stable_sort(recipes, {},
                           [](const Recipe& each) { return param_of(each, kDirectionParam); });
  std::map<std::string, int> roles;
  std::vector<Term> terms;
  for (Recipe& recipe : recipes) {
    Term& term = terms.emplace_back(Term{.recipe = std::move(recipe)});
    for (const std::string_view key : kGpuParams) {
      const std::string name(key);
      const std::string gpu = param_of(term.recipe, name);
      if (gpu.empty() || gpu == kAuto) continue;
      if (gpu == kEach || indices == Indices::generalized) {
        const int next = static_cast<int>(roles.size());
        term.roles[name] = roles.try_emplace(gpu == kEach ? name : gpu, next).first->second;
        term.recipe.params[name] = kEach;
      } else if (indices == Indices::dropped) {
        term.recipe.params.erase(name);
      }
    }
  }
  if (roles.size() != 1 || !devices_chosen) return terms;
  for (Term& term : terms) {
    for (const auto& [name, role] : std::exchange(term.roles, {})) term.recipe.params.erase(name);
  }
  return terms;
}

// The first term's cases must settle every GPU of a sum.
bool can_be_pooled(const Claim& claim) {
  return claim.cell && !claim.recipes.empty() &&
         std::ranges::all_of(claim.recipes, [&](const Recipe& recipe) {
           return gpus_named(recipe) == gpus_named(claim.recipes.front());
         });
}

void note_numa_nodes(Check& check) {
  std::set<std::string> nodes;
  for (const Claim* claim : check.claims) {
    for (const Recipe& recipe : claim->recipes) nodes.insert(param_of(recipe, kNumaNodeParam));
  }
  if (nodes.size() < 2) return;
  check.differences.push_back(
      fmt::format("the report's cells span {} NUMA nodes, and here each GPU uses only its own; "
                  "--match cell reruns the far ones",
                  nodes.size()));
}

// By the parameters that tell it from the other pools of its matrix: "direction=h2d".
std::string pool_label(const Check& check, std::span<Check* const> pools) {
  std::set<std::string> telling;
  for (const Check* other : pools) {
    for (const auto& [name, text] : check.terms.front().recipe.params) {
      const std::string theirs = param_of(other->terms.front().recipe, name);
      if (!theirs.empty() && theirs != text) telling.insert(name);
    }
  }
  std::vector<std::string> parts;
  for (const std::string& name : telling) {
    std::vector<std::string> values;
    for (const Term& term : check.terms) {
      std::string text = param_of(term.recipe, name);
      if (std::ranges::count(values, text) == 0) values.push_back(std::move(text));
    }
    parts.push_back(name + "=" + joined(values, "+"));
  }
  return fmt::format("median of {} {}{}{}", check.claims.size(),
                     check.terms.size() > 1 ? "sums" : "cells",
                     parts.empty() ? "" : " with " + joined(parts, " "),
                     check.other_models.empty() ? "" : " on " + check.first().device);
}

// The pools of one matrix.
void describe_pools(std::span<Check* const> pools) {
  for (Check* check : pools) {
    for (const Check* other : pools) {
      if (other != check && other->terms == check->terms) {
        check->other_models.push_back(other->first().device);
      }
    }
    if (check->claims.size() > 1) check->label = pool_label(*check, pools);
  }
}

void add_checks(std::vector<Check>& checks, const Publication& publication, Match match,
                bool devices_chosen) {
  const bool one_gpu = is_about_one_gpu(publication);
  std::map<std::string, std::vector<std::size_t>> pools;
  for (const Claim& claim : publication.report.claims) {
    const bool pooled = match == Match::median && can_be_pooled(claim);
    const Indices otherwise = pooled ? Indices::generalized : Indices::kept;
    std::vector<Term> terms =
        terms_of(claim.recipes, one_gpu ? Indices::dropped : otherwise, devices_chosen);
    if (pooled) {
      for (Term& term : terms) term.recipe.params.erase(kNumaNodeParam);
      std::vector<std::size_t>& known = pools[claim.group];
      const auto pool = std::ranges::find_if(known, [&](std::size_t i) {
        return checks[i].first().device == claim.device && checks[i].terms == terms;
      });
      if (pool != known.end()) {
        checks[*pool].claims.push_back(&claim);
        continue;
      }
      known.push_back(checks.size());
    }
    checks.push_back({.publication = &publication,
                      .claims = {&claim},
                      .terms = std::move(terms),
                      .pooled = pooled,
                      .label = claim.label});
  }
}

}  // namespace

std::size_t Check::gpus_there() const {
  const std::string ranks = terms.empty() ? "" : param_of(terms.front().recipe, kRanksParam);
  return leading_number(ranks, publication->gpus.size());
}

std::vector<Check> make_checks(std::span<const Publication> publications, Match match,
                               bool devices_chosen) {
  std::vector<Check> checks;
  for (const Publication& publication : publications) {
    add_checks(checks, publication, match, devices_chosen);
  }
  std::map<std::string_view, std::vector<Check*>> pools;
  for (Check& check : checks) {
    if (check.pooled) pools[check.first().group].push_back(&check);
    const auto is_fixed = [](const Term& term) { return !gpus_named(term.recipe).empty(); };
    if (devices_chosen && std::ranges::any_of(check.terms, is_fixed)) {
      check.differences.emplace_back(
          "it runs on the GPUs that the report names, whatever --device says");
    }
    if (check.claims.size() > 1) note_numa_nodes(check);
  }
  for (const auto& [group, own] : pools) describe_pools(own);
  return checks;
}

}  // namespace gpubench::reproduce

#include "commands/reproduce/suite_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "commands/reproduce/judging.h"
#include "commands/reproduce/recipes.h"
#include "core/text.h"
#include "document/escaping.h"

namespace gpubench::reproduce {
namespace {

using Settings = std::map<std::string, std::string>;

// YAML refuses some characters, and ends a line at others, even in a comment.
std::string in_ascii(std::string_view valid_utf8) {
  std::string ascii;
  for (std::size_t i = 0; i < valid_utf8.size();) {
    const auto lead = static_cast<unsigned char>(valid_utf8[i++]);
    const int length = std::countl_one(lead);
    if (length == 0) {
      ascii += static_cast<char>(lead);
      continue;
    }
    std::uint32_t code = lead & (0x7fU >> length);
    for (int more = 1; more < length; ++more) code = (code << 6U) | (valid_utf8[i++] & 0x3fU);
    ascii += code > 0xffff ? fmt::format("\\U{:08x}", code) : fmt::format("\\u{:04x}", code);
  }
  return ascii;
}

std::string comment(std::string_view text) { return "# " + in_ascii(legible(text)) + "\n"; }

std::string scalar(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-';
  };
  if (!text.empty() && text[0] != '-' && to_lower(text) != "null" &&
      std::ranges::all_of(text, is_plain)) {
    return text;
  }
  std::string quoted;
  for (const char c : legible(text)) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return '"' + in_ascii(quoted) + '"';
}

std::string mapping(const Settings& settings) {
  std::vector<std::string> pairs;
  pairs.reserve(settings.size());
  for (const auto& [name, text] : settings) pairs.push_back(name + ": " + scalar(text));
  return "{" + joined(pairs) + "}";
}

// The same however a value is spelled. A plan puts indices in the place of `each`.
std::string values_key(const Params& params, const Term& like) {
  std::string key;
  for (const auto& [name, value] : params) {
    if (like.recipe.params.contains(name) && !like.roles.contains(name)) {
      key += fmt::format("{}={}\n", name, to_text(value));
    }
  }
  return key;
}

std::string shape_key(const Term& term) {
  std::string key = term.recipe.workload + mapping(term.recipe.measure);
  for (const auto& [name, text] : term.recipe.params) {
    key += name + (term.roles.contains(name) ? "*," : ",");
  }
  return key;
}

std::string claims_comment(std::span<const Check* const> checks) {
  std::vector<std::string> parts;
  for (const Check* check : checks) {
    const Claim& claim = check->first();
    const std::string figure = check->claims.size() == 1
                                   ? claim.printed
                                   : format_figure(claim.quantity, typical_of(*check).value);
    const bool elsewhere = claim.group != checks.front()->first().group;
    parts.push_back(fmt::format("{}{}: {}", check->terms.size() > 1 ? "part of " : "",
                                elsewhere ? check->id() : check->label, figure));
  }
  return comment(joined(parts, "; "));
}

}  // namespace

EquivalentSuite::EquivalentSuite(std::span<const Check> checks, Workloads workloads)
    : checks_(checks) {
  constexpr std::size_t kLongestName = 150;
  std::map<std::string, std::pair<std::size_t, std::size_t>> places;  // A block, and its row.
  std::map<std::pair<std::string, std::string>, std::size_t> block_by_shape;
  std::map<std::string, int> uses;  // Of each name.
  const auto block_for = [&](const std::string& group, const std::string& shape) {
    const auto [found, fresh] = block_by_shape.try_emplace({group, shape}, blocks_.size());
    if (!fresh) return found->second;
    const std::string stem = clipped(group, kLongestName);
    std::string name = stem;
    if (int& use = uses[stem]; use == 0) {
      use = 1;
    } else {
      while (!uses.try_emplace(name, 1).second) name = fmt::format("{}_{}", stem, ++use);
    }
    blocks_.push_back({.name = std::move(name)});
    return found->second;
  };
  for (const Check& check : checks) {
    for (const Term& term : check.terms) {
      const std::string shape = shape_key(term);
      const std::string values = values_key(parse_recipe(term.recipe, workloads), term);
      const auto [place, fresh] = places.try_emplace(shape + values);
      if (fresh) {
        const std::size_t index = block_for(check.first().group, shape);
        Block& block = blocks_[index];
        place->second = {index, block.rows.size()};
        block.row_by_values[values] = block.rows.size();
        block.rows.push_back({.recipe = &term.recipe});
      }
      Row& row = blocks_[place->second.first].rows[place->second.second];
      row.terms.push_back(&term);
      if (row.checks.empty() || row.checks.back() != &check) row.checks.push_back(&check);
    }
  }
}

std::string EquivalentSuite::block_text(const Block& block) {
  const Recipe& first = *block.rows.front().recipe;
  Settings shared = first.params;
  std::erase_if(shared, [&](const auto& setting) {
    return std::ranges::any_of(block.rows, [&](const Row& row) {
      return row.recipe->params.at(setting.first) != setting.second;
    });
  });
  const bool one_row = block.rows.size() == 1;
  std::string text = one_row ? "  " + claims_comment(block.rows.front().checks) : "";
  text +=
      fmt::format("  - name: {}\n    workload: {}\n", scalar(block.name), scalar(first.workload));
  if (!first.measure.empty()) text += "    measure: " + mapping(first.measure) + "\n";
  if (!shared.empty()) text += "    params: " + mapping(shared) + "\n";
  if (one_row) return text;
  text += "    cases:\n";
  for (const Row& row : block.rows) {
    Settings own = row.recipe->params;
    std::erase_if(own, [&](const auto& setting) { return shared.contains(setting.first); });
    text += fmt::format("      - {}  {}", mapping(own), claims_comment(row.checks));
  }
  return text;
}

std::string EquivalentSuite::text() const {
  std::string text =
      comment("Made by 'gpubench reproduce' from " + checks_.front().publication->name);
  text += comment("One round is one run of the publisher's tool. The comments give its figures.");
  std::map<std::string, std::vector<std::string>> left_out;
  for (const Check& check : checks_) {
    if (check.terms.empty()) left_out[check.first().why_not_rerun].push_back(check.id());
  }
  for (const auto& [reason, ids] : left_out) {
    text += comment("Not here, since " + reason + ":");
    for (const std::string& id : ids) text += comment("  " + id);
  }
  text += "name: reproduce\nbenchmarks:";
  for (const Block& block : blocks_) text += "\n" + block_text(block);
  return text;
}

EquivalentSuite::Cases EquivalentSuite::find_cases(const Plan& plan) const {
  Cases cases;
  for (std::size_t index = 0; index < plan.cases.size(); ++index) {
    const Case& item = plan.cases[index];
    const Block& block = blocks_.at(item.entry);
    const Term& like = *block.rows.front().terms.front();
    const Row& row = block.rows[block.row_by_values.at(values_key(item.requested, like))];
    for (const Term* term : row.terms) cases[term].push_back(index);
  }
  return cases;
}

}  // namespace gpubench::reproduce

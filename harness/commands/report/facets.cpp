#include "commands/report/facets.h"

#include <algorithm>
#include <set>

#include "commands/report/case_text.h"
#include "core/units.h"
#include "results/imported.h"
#include "workload/roles.h"

namespace gpubench {
namespace {

// With the word that `auto` became, and a size in units where it is relative or a long number.
std::string resolved_text(const Case& item, std::string_view name) {
  std::string text = param_text(item, name);
  if (const auto* chosen = std::get_if<std::string>(item.params.find(name));
      chosen != nullptr && text == kAuto && *chosen != kAuto) {
    return text + " (" + *chosen + ")";
  }
  const ParamSpec* spec = find_spec(item, name);
  const Value* used = item.params.find(name);
  if (text.empty() && used != nullptr && spec != nullptr && spec->is_always_shown)
    return spec->format(*used);
  const auto* number = std::get_if<std::int64_t>(used);
  if (number == nullptr) return text;
  const ParamRole role = role_of(item, name);
  const auto in_bytes = [&] { return format_bytes(static_cast<double>(*number)); };
  if ((role == ParamRole::size || role == ParamRole::threads) &&
      (text.empty() || text == kAuto || text == kAllThreads)) {
    const std::string value = role == ParamRole::size ? in_bytes() : std::to_string(*number);
    return text.empty() ? value : text + " (" + value + ")";
  }
  const bool relative = text.ends_with("llc") || text.ends_with("memory");
  const bool long_number =
      role == ParamRole::size && *number >= 10'000 && text == std::to_string(*number);
  return relative || long_number ? text + " (" + in_bytes() + ")" : text;
}

std::set<std::string_view> shown_params(std::span<const Case* const> cases) {
  std::set<std::string_view> names;
  for (const Case* item : cases) {
    for (const auto& [name, value] : item->requested) names.insert(name);
    for (const Substitution& change : item->substitutions) names.insert(change.param);
    names.insert(item->tunable.begin(), item->tunable.end());
    // A figure means little without these, and their defaults differ from case to case.
    for (const ParamRole role : {ParamRole::size, ParamRole::threads}) {
      const Params::Entry* param = find_param(*item, role);
      if (item->status == Status::ok && param != nullptr) names.insert(param->first);
    }
    if (item->status != Status::ok || item->schema == nullptr) continue;
    for (const ParamSpec& spec : item->schema->params) {
      if (spec.is_always_shown && item->params.has(spec.name)) names.insert(spec.name);
    }
  }
  return names;
}

}  // namespace

std::vector<Facet> facets_of(const Results& results, std::span<const Case* const> cases) {
  const std::set<std::string_view> names = shown_params(cases);
  std::vector<Facet> facets;
  facets.reserve(names.size());
  for (const std::string_view name : names) {
    facets.push_back(
        {std::string(name), [=](const Case& item) { return resolved_text(item, name); }});
  }
  // Variants change fastest from row to row.
  std::ranges::stable_partition(facets,
                                [](const Facet& each) { return each.name != kVariantParam; });
  if (!knows_method(results)) return facets;
  const auto setting = [&](const char* name, auto member) {
    facets.push_back({name, [=](const Case& item) {
                        return std::string(item.status == Status::ok ? name_of(item.measure.*member)
                                                                     : "");
                      }});
  };
  setting("cache", &MeasureSettings::cache);
  setting("timer", &MeasureSettings::timer);
  if (std::ranges::any_of(
          cases, [](const Case* item) { return item->measure.launch == LaunchMode::graph; })) {
    setting("launch", &MeasureSettings::launch);
  }
  if (std::ranges::any_of(cases, &Case::concurrent)) {
    facets.push_back({"concurrent", [](const Case& item) { return to_text(item.concurrent); }});
  }
  return facets;
}

std::optional<std::string> common_text(const Facet& facet, std::span<const Case* const> cases) {
  std::optional<std::string> common;
  for (const Case* item : cases) {
    const std::string text = facet.text(*item);
    if (text.empty() && item->status != Status::ok && !item->params.has(facet.name)) continue;
    if (common && *common != text) return std::nullopt;
    common = text;
  }
  return common.value_or("");
}

}  // namespace gpubench

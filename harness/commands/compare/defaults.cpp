#include "commands/compare/defaults.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "commands/compare/pairing.h"
#include "core/units.h"
#include "workload/roles.h"

namespace gpubench {
namespace {

constexpr std::array kScaleRoles{ParamRole::size, ParamRole::threads};

std::string key_with_scale(const Case& item) {
  std::string key = key_without_scale(item);
  for (const ParamRole role : kScaleRoles) {
    const Params::Entry* param = find_param(item, role);
    key += '\0' + (param == nullptr ? "" : to_text(param->second));
  }
  return key;
}

// Another tool's cases, and those of a file that leaves parameters out, are known only by their
// ids.
bool has_scale(const Case& item) {
  return item.workload_version > 0 && (item.requested != Params() || item.id == item.benchmark) &&
         std::ranges::any_of(item.params,
                             [&](const auto& param) { return sets_scale(item, param.first); });
}

}  // namespace

bool sets_scale(const Case& item, std::string_view param) {
  return item.workload != kUsersWorkload &&
         std::ranges::count(kScaleRoles, role_of(item, param)) != 0;
}

bool versions_agree(const Case& one, const Case& other) {
  const auto [older, newer] = std::minmax(one.workload_version, other.workload_version);
  return older == newer ||
         (one.schema && newer == one.schema->version_of_new_defaults && older == newer - 1);
}

std::vector<std::optional<std::size_t>> pair_cases_as_resolved(const Results& base,
                                                               const Results& fresh) {
  std::vector<std::optional<std::size_t>> pairs = pair_cases(base, fresh);
  std::vector<bool> taken(base.plan.cases.size());
  for (const std::optional<std::size_t>& index : pairs) {
    if (index) taken[*index] = true;
  }
  std::map<std::pair<std::size_t, std::string>, std::size_t> single;
  for (std::size_t index = 0; index < taken.size(); ++index) {
    const Case& item = base.plan.cases[index];
    if (!taken[index] && has_scale(item))
      single.try_emplace({item.device, key_with_scale(item)}, index);
  }
  const std::vector<std::optional<std::size_t>> devices = pair_devices(base, fresh);
  for (std::size_t index = 0; index < pairs.size() && !single.empty(); ++index) {
    const Case& item = fresh.plan.cases[index];
    const std::optional<std::size_t> device = devices[item.device];
    if (pairs[index] || !device || !has_scale(item)) continue;
    if (const auto found = single.extract({*device, key_with_scale(item)}))
      pairs[index] = found.mapped();
  }
  return pairs;
}

std::string key_without_scale(const Case& item) {
  std::string key = item.benchmark + '\0' + item.workload;
  for (const auto& [name, value] : item.requested) {
    if (!sets_scale(item, name)) key += '\0' + name + '=' + to_text(value);
  }
  return key;
}

std::string advice_on_defaults(const Case& base, const Case& fresh, bool alternated) {
  std::string flags;
  for (const auto& [name, used] : fresh.params) {
    const auto* before = std::get_if<std::int64_t>(base.params.find(name));
    const auto* after = std::get_if<std::int64_t>(&used);
    if (!sets_scale(fresh, name) || before == nullptr || after == nullptr || *before == *after)
      continue;
    if (fresh.requested.has(name) && !fresh.requested.is(name, kAuto)) return "";
    const std::string value =
        role_of(fresh, name) == ParamRole::size ? exact_bytes(*before) : std::to_string(*before);
    flags += " --set " + shell_quote(fmt::format("{}.{}={}", fresh.benchmark, name, value));
  }
  if (flags.empty()) return "";
  if (alternated) return "; to give both sides the same, run again with" + flags;
  return fmt::format(
      "; to measure what the baseline did, run again with{}, or else make the new run the "
      "baseline, as 'gpubench accept' does",
      flags);
}

}  // namespace gpubench

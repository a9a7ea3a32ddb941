#include "commands/report/groups.h"

#include <algorithm>
#include <map>

#include "commands/report/case_text.h"
#include "core/text.h"
#include "results/imported.h"

namespace gpubench {
namespace {

bool contains(const Names& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

Group measured(std::span<const Finding> findings) {
  Group cases;
  for (const Finding& finding : findings) {
    if (finding.summary) cases.push_back(&finding);
  }
  return cases;
}

std::vector<Group> group_by(const Group& cases,
                            const std::function<std::string(const Finding&)>& key) {
  std::map<std::string, std::size_t> places;
  std::vector<Group> groups;
  for (const Finding* finding : cases) {
    const auto [entry, fresh] = places.try_emplace(key(*finding), groups.size());
    if (fresh) groups.emplace_back();
    groups[entry->second].push_back(finding);
  }
  return groups;
}

std::vector<Group> by_benchmark_and_device(const Group& cases) {
  return group_by(cases, [](const Finding& each) {
    return joined({each.benchmark, each.item->workload, each.device}, "\n");
  });
}

Names params_with(const Case& item, std::initializer_list<ParamRole> roles) {
  Names names;
  for (const Params* params : {&item.requested, &item.params}) {
    for (const auto& [name, value] : *params) {
      if (std::ranges::count(roles, role_of(item, name)) != 0 && !contains(names, name))
        names.push_back(name);
    }
  }
  return names;
}

Names settings_of(const Results& run, const Case& item, const Names& varied) {
  Names settings;
  for (const auto& [name, value] : item.requested) {
    if (!contains(varied, name)) settings.push_back(name + "=" + param_text(item, name));
  }
  for (const Substitution& change : item.substitutions) {
    if (contains(varied, change.param) || item.requested.has(change.param)) continue;
    settings.push_back(change.param + "=" + param_text(item, change.param));
  }
  if (!knows_method(run)) return settings;
  settings.push_back(std::string(name_of(item.measure.cache)) + " cache");
  if (item.measure.launch == LaunchMode::graph) settings.emplace_back("launch=graph");
  if (item.measure.statistic != Statistic::median) {
    settings.push_back("statistic=" + std::string(name_of(item.measure.statistic)));
  }
  return settings;
}

Names common_settings(const Results& run, const Group& cases, const Names& varied) {
  Names common = settings_of(run, *cases.front()->item, varied);
  for (const Finding* each : cases) {
    const Names own = settings_of(run, *each->item, varied);
    std::erase_if(common, [&](const std::string& setting) { return !contains(own, setting); });
  }
  return common;
}

std::vector<Group> by_settings(const Results& run, const Group& cases, const Names& varied) {
  return group_by(cases, [&](const Finding& each) {
    return joined(settings_of(run, *each.item, varied), "\n");
  });
}

std::string own_settings(const Results& run, const Case& item, const Names& varied,
                         const Names& common) {
  Names own = settings_of(run, item, varied);
  std::erase_if(own, [&](const std::string& setting) { return contains(common, setting); });
  return joined(own);
}

std::optional<double> number_of(const Case& item, std::string_view name) {
  const Value* value = item.params.find(name);
  if (const auto* whole = std::get_if<std::int64_t>(value)) return static_cast<double>(*whole);
  if (const auto* real = std::get_if<double>(value)) return *real;
  return std::nullopt;
}

std::string bandwidth_title(const Results& run, const Case& item) {
  return joined({"bandwidth", convention_text(run, item.work)}, ", counting ");
}

std::string time_title(const Case& item) {
  return item.work.loads > 0 ? "time of one load" : "time of one launch";
}

std::string subtitle_of(const Results& run, const Case& item, const Names& settings) {
  const DeviceInfo& device = run.device_of(item);
  return joined(
      {run.plan.devices.size() > 1 ? joined({device.id, device.name}, " ") : "", joined(settings)},
      "; ");
}

}  // namespace gpubench

#include "analysis/pairing.h"

#include <algorithm>
#include <functional>
#include <unordered_map>

namespace gpubench {
namespace {

using Pairs = std::vector<std::optional<std::size_t>>;
// Empty if the case has no key of this kind.
using KeyOf = std::function<std::string(const Case&)>;

std::string key_from(const Case& item, const Params& params) {
  std::string key = item.benchmark + '\0' + item.workload;
  for (const auto& [name, value] : params) key += '\0' + name + '=' + to_text(value);
  return key;
}

std::string requested_without_defaults(const Case& item, Workloads workloads) {
  if (item.requested == Params() && item.id != item.benchmark) return "";  // It was not recorded.
  Params params = item.requested;
  for (const auto& [name, value] : item.requested) {
    const ParamSpec* spec = find_param(workloads, item, name);
    if (spec != nullptr && spec->fallback == value) params.erase(name);
  }
  return key_from(item, params);
}

// This also finds a default that depends on other parameters, and a file that has moved.
std::string as_run(const Case& item, Workloads workloads) {
  if (item.params == Params()) return "";
  Params params = item.params;
  for (const Substitution& change : item.substitutions) params.set(change.param, change.requested);
  for (const auto& [name, value] : item.params) {
    const ParamSpec* spec = find_param(workloads, item, name);
    if (spec != nullptr && spec->type == ParamType::file) params.erase(name);
  }
  return key_from(item, params);
}

}  // namespace

bool same_model(const DeviceInfo& one, const DeviceInfo& other) {
  // A partition of a GPU keeps the name of the whole.
  const bool partitioned = one.is_gpu && std::min(one.processors, other.processors) > 1 &&
                           one.processors != other.processors;
  return !partitioned && one.name == other.name && one.backend == other.backend &&
         one.arch == other.arch;
}

Pairs pair_devices(const Results& base, const Results& fresh) {
  const std::vector<DeviceInfo>& old_ones = base.plan.devices;
  Pairs pairs(fresh.plan.devices.size());
  const auto pair_by = [&](const auto& alike) {
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      for (std::size_t j = 0; j < old_ones.size() && !pairs[i]; ++j) {
        if (std::ranges::count(pairs, j) == 0 && alike(old_ones[j], fresh.plan.devices[i]))
          pairs[i] = j;
      }
    }
  };
  pair_by([](const auto& one, const auto& other) {
    return one.id == other.id && same_model(one, other);
  });
  pair_by(same_model);
  pair_by([](const auto& one, const auto& other) { return one.is_gpu == other.is_gpu; });
  pair_by([](const auto& /*one*/, const auto& /*other*/) { return true; });
  return pairs;
}

Pairs pair_cases(const Results& base, const Results& fresh, Workloads workloads) {
  const Pairs devices = pair_devices(base, fresh);
  Pairs pairs(fresh.plan.cases.size());
  std::vector<bool> taken(base.plan.cases.size());
  const std::array<KeyOf, 3> keys{
      [](const Case& item) { return item.id; },
      [&](const Case& item) { return requested_without_defaults(item, workloads); },
      [&](const Case& item) { return as_run(item, workloads); }};
  for (const KeyOf& key_of : keys) {
    std::vector<std::unordered_map<std::string, std::size_t>> free(base.plan.devices.size());
    for (std::size_t j = 0; j < taken.size(); ++j) {
      const Case& item = base.plan.cases[j];
      if (!taken[j]) free[item.device].emplace(key_of(item), j);
    }
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const std::optional<std::size_t> device = devices[fresh.plan.cases[i].device];
      if (pairs[i] || !device) continue;
      const auto found = free[*device].extract(key_of(fresh.plan.cases[i]));
      if (!found || found.key().empty()) continue;
      pairs[i] = found.mapped();
      taken[found.mapped()] = true;
    }
  }
  return pairs;
}

const ParamSpec* find_param(Workloads workloads, const Case& item, std::string_view name) {
  for (const Workload* workload : workloads) {
    if (workload->schema().name == item.workload) return workload->schema().find(name);
  }
  return nullptr;
}

}  // namespace gpubench

#include "commands/compare/pairing.h"

#include <algorithm>
#include <unordered_map>

#include "workload/case_hashes.h"
#include "workload/roles.h"

namespace gpubench {
namespace {

// In place of a count of multiprocessors.
constexpr int kAnyCount = -1;
constexpr int kUnknownCount = 0;

using Pairs = std::vector<std::optional<std::size_t>>;
// Empty if the case has no key of this kind.
using KeyOf = std::string (*)(const Case&);

std::string key_from(const Case& item, const Params& params) {
  std::string key = item.benchmark + '\0' + item.workload;
  for (const auto& [name, value] : params) key += '\0' + name + '=' + to_text(value);
  return key;
}

std::string requested_without_defaults(const Case& item) {
  if (item.requested == Params() && item.id != item.benchmark) return "";  // It was not recorded.
  Params params = item.requested;
  for (const auto& [name, value] : item.requested) {
    const ParamSpec* spec = find_spec(item, name);
    if (spec != nullptr && spec->fallback == value) params.erase(name);
  }
  return key_from(item, params);
}

// This also finds a default that depends on other parameters, and a file that has moved.
std::string as_run(const Case& item) {
  if (item.params == Params()) return "";
  Params params = item.params;
  params.erase(kProblemHash);
  params.erase(kCheckHash);
  for (const Substitution& change : item.substitutions) params.set(change.param, change.requested);
  for (const auto& [name, value] : item.params) {
    const ParamSpec* spec = find_spec(item, name);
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

DeviceModels::DeviceModels(std::span<const DeviceInfo> devices) {
  for (std::size_t index = 0; index < devices.size(); ++index) {
    const DeviceInfo& device = devices[index];
    const int own = device.is_gpu && device.processors > 1 ? device.processors : kUnknownCount;
    for (const int count : {own, kAnyCount})
      indices_[{device.name, device.backend, device.arch, count}].push_back(index);
  }
}

std::array<DeviceModels::Key, 2> DeviceModels::keys_matching(const DeviceInfo& device) {
  const int own = device.processors > 1 ? device.processors : kAnyCount;
  return {Key{device.name, device.backend, device.arch, own},
          Key{device.name, device.backend, device.arch, kUnknownCount}};
}

bool DeviceModels::has(const DeviceInfo& device) const {
  return std::ranges::any_of(keys_matching(device),
                             [&](const Key& key) { return indices_.contains(key); });
}

std::optional<std::size_t> DeviceModels::first_free(const DeviceInfo& device,
                                                    const std::vector<bool>& taken) {
  std::optional<std::size_t> first;
  for (const Key& key : keys_matching(device)) {
    const auto found = indices_.find(key);
    if (found == indices_.end()) continue;
    std::deque<std::size_t>& queue = found->second;
    while (!queue.empty() && taken[queue.front()]) queue.pop_front();
    if (!queue.empty()) first = std::min(first.value_or(SIZE_MAX), queue.front());
  }
  return first;
}

Pairs pair_devices(const Results& base, const Results& fresh) {
  using Index = std::optional<std::size_t>;
  const std::vector<DeviceInfo>& old_ones = base.plan.devices;
  Pairs pairs(fresh.plan.devices.size());
  std::vector<bool> taken(old_ones.size());
  const auto pair_by = [&](const auto& find) {
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const Index found = pairs[i] ? std::nullopt : find(fresh.plan.devices[i]);
      if (!found || taken[*found]) continue;
      pairs[i] = found;
      taken[*found] = true;
    }
  };
  std::unordered_map<std::string_view, std::size_t> by_id;
  for (std::size_t j = 0; j < old_ones.size(); ++j) by_id.emplace(old_ones[j].id, j);
  pair_by([&](const DeviceInfo& device) {
    const auto found = by_id.find(device.id);
    return found != by_id.end() && same_model(old_ones[found->second], device)
               ? Index(found->second)
               : std::nullopt;
  });
  DeviceModels models(old_ones);
  pair_by([&](const DeviceInfo& device) { return models.first_free(device, taken); });
  std::array<std::size_t, 2> next{};  // Where the search goes on, for a CPU and for a GPU.
  const auto next_free = [&](bool gpu) {
    std::size_t& j = next.at(gpu ? 1 : 0);
    while (j < old_ones.size() && (taken[j] || old_ones[j].is_gpu != gpu)) ++j;
    return j < old_ones.size() ? Index(j) : std::nullopt;
  };
  pair_by([&](const DeviceInfo& device) { return next_free(device.is_gpu); });
  pair_by([&](const DeviceInfo& device) { return next_free(!device.is_gpu); });
  return pairs;
}

Pairs pair_cases(const Results& base, const Results& fresh) {
  const Pairs devices = pair_devices(base, fresh);
  Pairs pairs(fresh.plan.cases.size());
  std::vector<bool> taken(base.plan.cases.size());
  const std::array<KeyOf, 3> keys{[](const Case& item) { return item.id; },
                                  requested_without_defaults, as_run};
  for (const KeyOf key_of : keys) {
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

}  // namespace gpubench

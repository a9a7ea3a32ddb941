// Which device and case of one run answers to which of another.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/results.h"

namespace gpubench {

// Alike enough for their times to be compared.
bool same_model(const DeviceInfo& one, const DeviceInfo& other);

// A run's devices, indexed so that same_model need not be tried on each.
class DeviceModels {
 public:
  explicit DeviceModels(std::span<const DeviceInfo> devices);

  [[nodiscard]] bool has(const DeviceInfo& device) const;
  // The first of that model which is not `taken`. One that is taken must stay so.
  std::optional<std::size_t> first_free(const DeviceInfo& device, const std::vector<bool>& taken);

 private:
  // Name, back end, architecture and multiprocessors.
  using Key = std::tuple<std::string, std::string, std::string, int>;
  static std::array<Key, 2> keys_matching(const DeviceInfo& device);

  std::map<Key, std::deque<std::size_t>> indices_;
};

// For each device of `fresh`, its index in `base`: by id and model, then by model, then as they
// come. So a runner may be given another card of the same kind.
std::vector<std::optional<std::size_t>> pair_devices(const Results& base, const Results& fresh);

// For each case of `fresh`, its index in `base`. Spelling out a default does not part two cases.
std::vector<std::optional<std::size_t>> pair_cases(const Results& base, const Results& fresh);

}  // namespace gpubench

// What is unlike its peers' about a device, apart from its times.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "commands/fleet/fleet_results.h"

namespace gpubench::fleet {

Circumstances circumstances_of(const Results& results, std::size_t device);

struct Contrast {
  std::string field;
  std::string value;
  std::string peers;
};

// The commonest circumstances of each model, in runs of each manner.
class Norms {
 public:
  explicit Norms(const FleetResults& fleet);
  [[nodiscard]] std::vector<Contrast> contrasts_of(const Member& member, std::uint32_t run) const;

 private:
  [[nodiscard]] std::string key_of(const Member& member, std::uint32_t run) const {
    return member.model + fleet_.runs[run].manner;
  }

  const FleetResults& fleet_;
  std::map<std::string, Circumstances> usual_;
};

// What to try first. Empty if those contrasts suggest nothing.
std::string advice_for(const std::vector<Contrast>& contrasts);

}  // namespace gpubench::fleet

// The hosts of a fleet, and what is absent from it: hosts, GPUs, shards, and whole files.
#pragma once

#include <string>
#include <vector>

#include "commands/fleet/verdict.h"

namespace gpubench::fleet {

// Those that have results, and then those that were expected and have none. `judged` is by member.
std::vector<HostVerdict> list_hosts(const FleetResults& fleet,
                                    const std::vector<std::string>& expected,
                                    const std::vector<bool>& judged);
std::vector<Finding> find_absences(const FleetResults& fleet,
                                   const std::vector<HostVerdict>& hosts);

}  // namespace gpubench::fleet

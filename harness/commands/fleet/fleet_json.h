#pragma once

#include <ostream>
#include <string_view>

#include "commands/fleet/verdict.h"

namespace gpubench::fleet {

// "passed", "not_judged", or the kind of the host's worst finding.
std::string_view standing_of(const HostVerdict& host);

void write_fleet_json(std::ostream& out, const FleetResults& fleet, const FleetVerdict& verdict);

}  // namespace gpubench::fleet

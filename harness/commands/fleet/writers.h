#pragma once

#include <ostream>

#include "commands/fleet/verdict.h"
#include "document/document.h"

namespace gpubench::fleet {

// Each finding with its evidence, and a heat map of every device.
Document lay_out(const FleetResults& fleet, const FleetVerdict& verdict);

void write_fleet_json(std::ostream& out, const FleetResults& fleet, const FleetVerdict& verdict);

}  // namespace gpubench::fleet

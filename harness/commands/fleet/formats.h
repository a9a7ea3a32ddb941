#pragma once

#include "commands/fleet/verdict.h"
#include "commands/report/outputs.h"

namespace gpubench::fleet {

// As a table, JSON or a page with a heat map.
Renderer render_fleet(const FleetResults& fleet, const FleetVerdict& verdict);

}  // namespace gpubench::fleet

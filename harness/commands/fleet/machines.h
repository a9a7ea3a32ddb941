// Which runs were on one machine, and which of their devices are one card.
#pragma once

#include <vector>

#include "commands/fleet/fleet_results.h"

namespace gpubench::fleet {

// Makes the fleet's members, each with the records of all its runs. `devices` are by run.
void identify_devices(FleetResults& fleet, std::vector<std::vector<Member>> devices);

// Drops the cards that have been replaced or divided in another way, and fills `members_on`. A
// wrong result follows its card, if that is still in the fleet.
void forget_former_cards(FleetResults& fleet);

}  // namespace gpubench::fleet

// Which of a device's results count, when it has run a case more than once.
#pragma once

#include <string>
#include <vector>

#include "commands/fleet/fleet_results.h"

namespace gpubench::fleet {

// Leaves the newest record of each case, and lists the failures that no later run makes up for.
// None makes up for a wrong result.
void keep_what_counts(Member& member, const std::vector<Run>& runs);

// What --clear knows it by.
std::string clearing_name(const Member& member);
// Drops the outdated failures of those devices and of cleared cases. A newest result always counts,
// so that a flag left in a script passes no card that is failing now. Throws InputError.
void clear_failures(FleetResults& fleet, const std::vector<std::string>& devices);

}  // namespace gpubench::fleet

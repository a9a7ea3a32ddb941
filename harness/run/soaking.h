// The supervisor's part in --soak.
#pragma once

#include <map>
#include <vector>

#include "model/soak.h"
#include "run/crew.h"

namespace gpubench {

// On all those devices at once, in workers of their own. One that cannot be opened is abandoned,
// and has no entry. With no time, each only counts its errors.
std::map<std::size_t, Soak> soak_devices(const Plan& plan, const std::vector<std::size_t>& devices,
                                         double seconds, Crew::Schedule& schedule);

// Why all of that device's cases must fail, if they must.
std::optional<Note> judge_soak(const Soak& soak);

}  // namespace gpubench

// The gst module of the ROCm Validation Suite, whose log gives an action's name but not its work.
#pragma once

#include <map>
#include <string>

#include "commands/reproduce/claims/claim.h"

namespace gpubench::claims {

// The keys of one action of a configuration file.
using RvsAction = std::map<std::string, std::string>;

// `pasted` is empty unless the report has the configuration too.
Claim gst_claim(const std::string& name, const RvsAction& pasted);

}  // namespace gpubench::claims

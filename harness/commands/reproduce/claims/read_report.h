#pragma once

#include <string_view>
#include <vector>

#include "commands/reproduce/claims/claim.h"

namespace gpubench {

// The output of the tools in readers.h, as people paste it: one report for each tool found, with at
// least one claim in all. `origin` names the text in errors. Throws InputError, which lists the
// formats if it is none of them.
std::vector<VendorReport> read_vendor_reports(std::string_view bytes, std::string_view origin);

}  // namespace gpubench

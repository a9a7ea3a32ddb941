// The hosts that a fleet must have.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpubench::fleet {

// Names on lines or between commas, as in a hostfile of MPI or a node list of Slurm, such as
// `node[01-64,70]`. `#` starts a comment. Throws InputError.
std::vector<std::string> parse_host_list(std::string_view text);

// What a name is matched by: lower case, and without its domain unless it is an address.
std::string short_host_name(std::string_view name);

}  // namespace gpubench::fleet

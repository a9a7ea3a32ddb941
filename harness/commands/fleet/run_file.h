// One file of results, reduced to what a fleet needs of it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "commands/fleet/fleet_results.h"

namespace gpubench::fleet {

struct RunFile {
  std::string problem;  // Why it cannot be used, or empty.
  Run run;
  std::vector<Member> devices;  // Each as run 0 alone shows it.
  Texts texts;                  // Its own, so that files can be read at the same time.
};

RunFile read_run_file(const std::filesystem::path& file, const FleetOptions& options);

}  // namespace gpubench::fleet

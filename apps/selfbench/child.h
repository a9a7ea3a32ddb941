#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace gpubench {

struct ChildCost {
  double seconds = 0;
  double peak_bytes = 0;  // Resident, of the child or of any one of its own children.
};

// Runs a program from this one's folder, with its standard output in a file. Throws if it fails.
ChildCost run_sibling(std::vector<std::string> command, const std::filesystem::path& output);

}  // namespace gpubench

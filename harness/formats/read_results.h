// Stored results: gpubench's own, Google Benchmark's and nvbench's.
#pragma once

#include <filesystem>
#include <vector>

#include "model/results.h"

namespace gpubench {

// Tells the format by the content, and also reads pipes. There is at least one case, and each that
// is `ok` has samples. `workloads` give the cases their metrics and roles. Throws InputError, which
// names the file and the cause.
Results read_results(const std::filesystem::path& file, Workloads workloads);

// The folder's own *.json files, except hidden ones; there may be none. Oldest first, then by name.
std::vector<Results> read_results_folder(const std::filesystem::path& folder, Workloads workloads);

}  // namespace gpubench

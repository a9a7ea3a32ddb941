// Makes sure that each side of a gate runs its own revision.
#pragma once

#include <filesystem>

#include "model/results.h"

namespace gpubench {

// Throws InputError if the side whose suite is `own_suite` would load a file from the other's
// checkout although it has a different one at that place in its own, as an absolute path or
// LD_LIBRARY_PATH can make it do. The gate would compare one revision with itself.
void check_own_files(const char* side, const Plan& plan, const std::filesystem::path& own_suite,
                     const std::filesystem::path& other_suite);
// The same for the modules that Python found only as it ran.
void check_own_modules(const char* side, const Results& results,
                       const std::filesystem::path& own_suite,
                       const std::filesystem::path& other_suite);

}  // namespace gpubench

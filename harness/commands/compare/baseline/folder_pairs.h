// Two folders that each hold the results of several programs or suites.
#pragma once

#include <vector>

#include "commands/compare/compare.h"

namespace gpubench {

// Judges each of `fresh` against the stored runs of its program. Gives them as one run with one
// comparison, in which an id starts with its file's name. `fresh` is not empty. Throws InputError.
Results compare_folders(const std::vector<Results>& stored, std::vector<Results> fresh,
                        std::size_t last, const CompareOptions& options);

}  // namespace gpubench

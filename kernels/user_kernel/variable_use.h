// Variables that change nothing. Sweeping one would measure the same thing under several names.
#pragma once

#include <string>
#include <vector>

#include "kernels/user_kernel/code_files.h"

namespace gpubench::user_kernel {

// Those that no key of `kernel` mentions.
std::vector<std::string> unmentioned_variables(const KernelRecipe& recipe);
// Of those, the ones that the code cannot get either, as far as that is known before it runs.
std::vector<std::string> unused_variables(const KernelRecipe& recipe, const CodeFiles& code);

}  // namespace gpubench::user_kernel

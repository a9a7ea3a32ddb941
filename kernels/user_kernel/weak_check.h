// Finds a check that a wrong kernel would pass too.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/user_kernel/answers.h"

namespace gpubench::user_kernel {

// Why passing the check would prove little, if it would.
std::optional<std::string> find_weakness(const KernelRecipe& recipe, std::vector<Operand>& operands,
                                         const Answers& answers);

}  // namespace gpubench::user_kernel

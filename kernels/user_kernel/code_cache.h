// Compiled kernels on the disk, since each round is a new process. A cache that cannot be read or
// written only costs a compilation.
#pragma once

#include <optional>
#include <string>

#include "kernels/user_kernel/compiler.h"

namespace gpubench::user_kernel {

// `key` is any text that covers all that went into it.
std::optional<Compiled> find_compiled(const std::string& key);
void keep_compiled(const std::string& key, const Compiled& compiled);
// Anything else that is slow to make, such as the hash of a large library.
std::optional<std::string> find_text(const std::string& key);
void keep_text(const std::string& key, const std::string& text);

}  // namespace gpubench::user_kernel

// `-o 'out/{host}-{rank}.json'`.
#pragma once

#include <optional>
#include <string>

#include "model/results.h"
#include "run/launcher.h"

namespace gpubench {

// Fills in {host}, {rank}, {shard} and {date}, and then makes the file's folder. Throws InputError
// for another name in braces, and for a path that several ranks might write.
std::string name_output(const std::string& pattern, const std::optional<Rank>& rank,
                        const std::optional<Shard>& shard);

}  // namespace gpubench

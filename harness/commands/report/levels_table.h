#pragma once

#include <span>
#include <string>

#include "document/table.h"
#include "results/cache_levels.h"

namespace gpubench {

// "level 1" is the fastest that the sweep reached.
std::string level_name(std::span<const CacheLevel> levels, std::size_t index);
Table tabulate_levels(std::span<const CacheLevel> levels);

}  // namespace gpubench

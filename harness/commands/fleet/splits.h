// Whether the times of one case fall into a fast group and a slow one. The median and the MAD
// cannot say, once about half are slow.
#pragma once

#include <cstddef>
#include <span>

namespace gpubench::fleet {

// How many of the sorted times are in the fast group: all, if there is no split. Groups that differ
// by no more than the share `least` are one. `chance` is how often normal scatter may seem to
// split.
std::size_t count_fast(std::span<const double> times, double least, double chance);

}  // namespace gpubench::fleet

// How much faster our kernels were than a vendor's library that did the same work in the same run.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/statistics.h"
#include "model/results.h"

namespace gpubench {

struct Speedup {
  const Case* over = nullptr;  // The library's case; of several, the fastest.
  double library_seconds = 0;
  double ratio = 0;  // Its time over ours.
  std::optional<Interval> interval;
};

// By the index of our case.
using Speedups = std::map<std::size_t, Speedup>;

Speedups find_speedups(const Results& results);
// Its implementation, and that library's algorithm if it has a choice.
std::string library_of(const Case& item);

}  // namespace gpubench

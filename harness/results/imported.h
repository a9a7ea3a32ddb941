// What other tools' results can and cannot say. Every format asks here, so that none claims more.
#pragma once

#include <string>
#include <string_view>

#include "model/results.h"

namespace gpubench {

// The values of Context::tool.
inline constexpr std::string_view kGoogleBenchmark = "Google Benchmark";
inline constexpr std::string_view kNvbench = "nvbench";

// Whether the timer, the cache's state and the byte convention are facts, and not mere defaults.
inline bool knows_method(const Results& results) {
  return results.context.tool != kGoogleBenchmark;
}

inline std::string imported_caveat(const Results& results) {
  return "Measured by " + results.context.tool +
         ", in one process and with no check of the output. Such data cannot show how times vary "
         "between runs, which is often more than within one.";
}

}  // namespace gpubench

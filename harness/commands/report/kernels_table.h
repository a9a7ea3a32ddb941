#pragma once

#include <optional>
#include <span>

#include "commands/report/results_table.h"

namespace gpubench {

// The kernels of each of one benchmark's cases. Absent unless a tracing timer listed them.
std::optional<BenchmarkTable> tabulate_kernels(const Results& results,
                                               std::span<const Case* const> cases);

}  // namespace gpubench

#pragma once

#include <ostream>

#include "report/text_table.h"
#include "results/results.h"

namespace gpubench {

// Results or a plan: a table for each benchmark on each device, with reasons as footnotes.
void write_results_table(std::ostream& out, const Painter& paint, const Results& results);

// "cuda:0: Tesla T4 (sm_75), driver ..."
std::string describe_device(const DeviceInfo& device);

}  // namespace gpubench

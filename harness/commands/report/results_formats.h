#pragma once

#include <span>

#include "commands/report/layout.h"
#include "formats/formats.h"
#include "output/formats.h"

namespace gpubench {

using Runs = std::span<const Results>;

// A testsuite for each run, and a testcase for each case. A run that did not pass has at least one
// failure or error.
void write_junit(std::ostream& out, Runs runs);

// Those of `run` and `report`. Each kind of JSON holds one run.
inline constexpr Formats<Runs> kResultsFormats{
    .lay_out = [](const Runs& runs, Medium medium) { return lay_out_results(runs, medium); },
    .json = [](std::ostream& out, const Runs& runs) { write_json(out, runs.front()); },
    .csv = [](std::ostream& out, const Runs& runs) { write_csv(out, runs); },
    .junit = [](std::ostream& out, const Runs& runs) { write_junit(out, runs); },
    .gbench = [](std::ostream& out,
                 const Runs& runs) { write_google_benchmark(out, runs.front()); }};

}  // namespace gpubench

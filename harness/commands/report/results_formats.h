#pragma once

#include <span>

#include "commands/report/junit.h"
#include "commands/report/layout.h"
#include "formats/formats.h"
#include "output/formats.h"

namespace gpubench {

using Runs = std::span<const Results>;

// Those of `run` and `report`. Each kind of JSON holds one run.
inline constexpr Formats<Runs> kResultsFormats{
    .lay_out = [](const Runs& runs, Medium medium) { return lay_out_results(runs, medium); },
    .json = [](std::ostream& out, const Runs& runs) { write_json(out, runs.front()); },
    .csv = [](std::ostream& out, const Runs& runs) { write_csv(out, runs); },
    .junit = [](std::ostream& out, const Runs& runs) { write_junit(out, runs); },
    .gbench = [](std::ostream& out,
                 const Runs& runs) { write_google_benchmark(out, runs.front()); }};

}  // namespace gpubench

// The parts of the page. Each is empty unless the data has the shape for it.
#pragma once

#include <span>
#include <vector>

#include "commands/report/findings.h"
#include "document/html/elements.h"

namespace gpubench::html {

using Findings = std::span<const Finding>;

std::string verdict_banner(const Results& run, Findings findings);
Section problems_section(const Results& run, Findings findings);
Section comparison_section(const Results& run);

// Bandwidth against size, latency against footprint, and time against any other number.
std::vector<Section> sweep_sections(const Results& run, Findings findings);
Section pairs_section(const Results& run, Findings findings);
Section speedups_section(const Results& run, Findings findings);
Section samples_section(const Results& run, Findings findings);
// `findings` are those of the last run.
Section trends_section(std::span<const Results> runs, Findings findings);

Section runs_section(std::span<const Results> runs);
Section warnings_section(const Results& run, Findings findings);
Section results_section(const Results& run);
Section context_section(const Results& run);

}  // namespace gpubench::html

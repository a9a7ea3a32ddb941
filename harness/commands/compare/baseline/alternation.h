// Alternates rounds between an old and a new side, so that both meet the same noise.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "commands/compare/compare.h"
#include "run/planning.h"
#include "run/supervisor.h"

namespace gpubench {

// What is empty is the same as the new side's.
struct OldSide {
  std::filesystem::path suite;
  std::string program;
};

struct Alternated {
  Baseline old_side;
  Results fresh;
};

// Asked once, when the planned rounds are done.
using AskForRounds = std::function<ExtraRounds(const Baseline&, const Results&)>;

// `planned` is the new side's plan, from `request`. Returns early if interrupted after a whole
// round. Throws InputError if the old side refuses its input, and otherwise CouldNotTell.
Alternated alternate(const OldSide& old_side, const PlanRequest& request, const Results& planned,
                     const Machine& machine, const RunOptions& options,
                     const AskForRounds& extra_rounds, Observer& observer);

}  // namespace gpubench

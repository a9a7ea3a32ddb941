// Tunes the cases of a plan, and applies stored choices to another.
#pragma once

#include <filesystem>
#include <vector>

#include "commands/tune/cache.h"
#include "commands/tune/race.h"
#include "run/outcome.h"
#include "run/planning.h"
#include "run/supervisor.h"

namespace gpubench::tune {

struct TunedCase {
  Case item;  // As the winner ran, or else as it was planned.
  std::vector<Params> candidates;
  std::vector<CandidateResult> results;
  std::optional<std::size_t> winner;
};

struct Tuning {
  Context context;
  std::vector<DeviceInfo> devices;
  std::vector<TunedCase> cases;
  Outcome outcome;
};

// Stores choices as they are made. Returns early, with what is finished, if it is
// interrupted or loses a device. Throws InputError if no case has a `tune`.
Tuning tune(const PlannedSuite& planned, Context context, const std::filesystem::path& cache,
            const RunOptions& options, Observer& observer);

// A case whose entry is stale or absent keeps its first candidate, and gets a warning.
void apply_choices(PlannedSuite& planned, const std::vector<Entry>& entries,
                   const std::string& build, Observer& observer);

// "BLOCK=256 UNROLL=2".
std::string describe(const Params& values);

}  // namespace gpubench::tune

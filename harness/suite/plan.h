// Cases fitted to devices: given a dtype, resolved, and skipped where they cannot run.
#pragma once

#include <vector>

#include "core/statistics.h"
#include "model/plan.h"
#include "suite/expansion.h"
#include "suite/suite.h"

namespace gpubench {

// `cases` come from expand_suite. A case that belongs on another GPU of the machine adds it to the
// plan, and one that stands for several is filtered again once it has become them.
Plan make_plan(const Suite& suite, std::vector<Case> cases, std::vector<DeviceInfo> devices,
               const Machine& machine = {}, const CaseFilter& filter = {});

// A case of a plan, fitted again with other values for the parameters under `tune`. Throws
// InputError if they do not suit it.
Case with_candidate(const Benchmark& benchmark, const Case& planned, const Params& values,
                    const DeviceInfo& device);

// A guess at the run's length in seconds: from every case settling at once to none ever doing so.
Interval estimate_duration(const Plan& plan);

}  // namespace gpubench

// The answers of `devices`, `workloads` and `doctor`, as a table or as JSON.
#pragma once

#include "commands/report/outputs.h"
#include "run/doctor.h"

namespace gpubench {

// These keep references to their arguments.
Renderer render_devices(const Machine& machine);
Renderer render_workloads(Workloads workloads);
Renderer render_diagnosis(const Diagnosis& diagnosis);

}  // namespace gpubench

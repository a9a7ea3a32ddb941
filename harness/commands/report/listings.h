// The answers of `devices`, `workloads` and `doctor`, for people.
#pragma once

#include "document/document.h"
#include "run/doctor.h"

namespace gpubench {

Document lay_out_devices(const Machine& machine, Medium medium);
Document lay_out_workloads(const Workloads& workloads, Medium medium);
Document lay_out_diagnosis(const Diagnosis& diagnosis, Medium medium);

}  // namespace gpubench

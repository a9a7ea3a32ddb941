// The answers of `devices`, `workloads` and `doctor`, for people and as JSON.
#pragma once

#include <ostream>

#include "document/document.h"
#include "run/doctor.h"

namespace gpubench {

Document lay_out_devices(const Machine& machine, Medium medium);
Document lay_out_workloads(const Workloads& workloads, Medium medium);
Document lay_out_diagnosis(const Diagnosis& diagnosis, Medium medium);

void write_devices_json(std::ostream& out, const Machine& machine);
void write_workloads_json(std::ostream& out, const Workloads& workloads);
void write_diagnosis_json(std::ostream& out, const Diagnosis& diagnosis);

}  // namespace gpubench

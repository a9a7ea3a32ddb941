// The answers of `devices`, `workloads` and `doctor` as JSON.
#pragma once

#include <ostream>

#include "run/doctor.h"

namespace gpubench {

void write_devices_json(std::ostream& out, const Machine& machine);
void write_workloads_json(std::ostream& out, Workloads workloads);
void write_diagnosis_json(std::ostream& out, const Diagnosis& diagnosis);

}  // namespace gpubench

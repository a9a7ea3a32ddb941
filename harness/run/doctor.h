// Tests a machine's back ends and timers, and looks for what would spoil a measurement.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "run/supervisor.h"

namespace gpubench {

enum class CheckStatus : std::uint8_t { passed, note, warning, failed };

template <>
inline constexpr auto kEnumNames<CheckStatus> = names("passed", "note", "warning", "failed");

struct Check {
  std::string device;  // Or a back end.
  std::string name;
  CheckStatus verdict = CheckStatus::passed;
  std::string detail;
};

struct Diagnosis {
  Machine machine;
  Results results;  // Of every workload's awkward cases, on every device that was examined.
  std::vector<Check> checks;
  ExitStatus status = ExitStatus::passed;
};

Diagnosis diagnose(const Machine& machine, const std::vector<DeviceInfo>& devices,
                   Workloads workloads, const RunOptions& options, Observer& observer);

}  // namespace gpubench

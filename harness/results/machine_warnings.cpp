#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "results/pcie_link.h"
#include "results/warnings.h"

namespace gpubench {
namespace {

void warn_of_sharing(const DeviceInfo& device, std::vector<Note>& notes) {
  if (!device.watched_by.empty()) {
    notes.push_back({"profiler", fmt::format("{} is set, so samples are not gated, and include the "
                                             "cost of submitting and of any profiler; measure "
                                             "without it",
                                             device.watched_by)});
  }
  if (device.mig) {
    notes.push_back({"mig",
                     "this is a MIG instance, with a part of the GPU that siblings may share; "
                     "compare it only with the same profile"});
  }
  if (device.mps) {
    notes.push_back({"mps", "MPS is on, so other clients can slow this one; measure without it"});
  }
}

void warn_of_host(const Context& context, const DeviceInfo& device, std::vector<Note>& notes) {
  if (!device.is_gpu && !context.cpu_governor.empty() && context.cpu_governor != "performance") {
    notes.push_back({"cpu_governor",
                     fmt::format("the CPU governor is {}, so the clock follows the load; as root, "
                                 "run 'cpupower frequency-set -g performance'",
                                 in_quotes(context.cpu_governor))});
  }
}

void warn_of_clocks(const DeviceInfo& device, std::span<const Round> rounds,
                    std::vector<Note>& notes) {
  constexpr double kSameClock = 1.02;
  std::set<std::string> reasons;
  std::set<double> clocks;
  for (const Round& round : rounds) {
    if (const ThrottleReasons& seen = round.telemetry.throttle_reasons) {
      reasons.insert(seen->begin(), seen->end());
    } else if (device.is_gpu) {
      merge_warnings(
          notes, {{"no_sensors",
                   "the device's sensors cannot tell whether it throttled; on NVIDIA that needs "
                   "NVML, and on AMD AMD SMI or ROCm SMI (for an MI300, from ROCm 6.3)"}});
    }
    if (round.telemetry.clock_hz) clocks.insert(*round.telemetry.clock_hz);
  }
  if (!reasons.empty()) {
    notes.push_back(
        {"throttled", fmt::format("the device throttled ({}); those samples are kept and flagged. "
                                  "Check its cooling and power, or lock a lower clock",
                                  fmt::join(reasons, ", "))});
  } else if (!clocks.empty() && *clocks.rbegin() > kSameClock * *clocks.begin()) {
    notes.push_back({"clock_varied",
                     "the device's clock differed between rounds, so it is not locked; as root, "
                     "lock it (on NVIDIA, with 'nvidia-smi --lock-gpu-clocks')"});
  }
}

void warn_of_preemption(std::span<const Round> rounds, std::vector<Note>& notes) {
  constexpr double kTolerableShare = 0.1;
  double preempted = 0;
  double wall = 0;
  for (const Round& round : rounds) {
    preempted += round.preempted_seconds.value_or(0);
    wall += round.wall_seconds;
  }
  if (preempted <= kTolerableShare * wall) return;
  notes.push_back({"host_busy",
                   "threads were kept waiting for a processor for over a tenth of the time; stop "
                   "other work, or use fewer 'threads'"});
}

void warn_of_power_limit(std::span<const Round> rounds, std::vector<Note>& notes) {
  for (const Round& round : rounds) {
    const double limit = round.telemetry.power_limit_w.value_or(0);
    const double usual = round.telemetry.default_power_limit_w.value_or(0);
    if (limit <= 0 || limit >= usual - 1) continue;
    notes.push_back(
        {"power_limit_lowered",
         fmt::format("the power limit is {:.0f} W, and its default is {:.0f} W, so heavy "
                     "work may run at a lower clock; as root, restore it",
                     limit, usual)});
    return;
  }
}

void warn_of_link(std::span<const Round> rounds, std::vector<Note>& notes) {
  const LinkJudgement link = judge_link(rounds);
  if (link.health != LinkHealth::degraded) return;
  notes.push_back({"pcie_degraded", fmt::format("under load the PCIe link ran at {}; check the "
                                                "slot, the riser and the firmware's settings",
                                                link.shortfall)});
}

}  // namespace

std::vector<Note> machine_warnings(const Context& context, const DeviceInfo& device,
                                   bool reaches_host, std::span<const Round> rounds) {
  std::vector<Note> notes;
  warn_of_sharing(device, notes);
  warn_of_host(context, device, notes);
  warn_of_clocks(device, rounds, notes);
  warn_of_power_limit(rounds, notes);
  warn_of_preemption(rounds, notes);
  for (const Round& round : rounds) {
    if (const int others = round.telemetry.other_processes.value_or(0); others > 0) {
      merge_warnings(notes,
                     {{"other_processes",
                       fmt::format("at least {} other {} the device; stop them, or choose an idle "
                                   "one with --device",
                                   others, others == 1 ? "process used" : "processes used")}});
    }
  }
  if (reaches_host) warn_of_link(rounds, notes);
  return notes;
}

void merge_warnings(std::vector<Note>& into, const std::vector<Note>& more) {
  for (const Note& note : more) {
    if (!has_code(into, note.code)) into.push_back(note);
  }
}

}  // namespace gpubench

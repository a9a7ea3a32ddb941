#include "run/doctor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/units.h"
#include "device/vendor_libraries.h"
#include "measure/trace_timer.h"
#include "results/pcie_link.h"
#include "results/warnings.h"
#include "run/context.h"
#include "run/interruption.h"
#include "run/outcome.h"
#include "suite/expansion.h"
#include "suite/plan.h"

namespace gpubench {
namespace {

// Results matter here, and times do not. The last two try the cache sweep and graphs.
Suite awkward_suite(Workloads workloads) {
  std::string text =
      "name: doctor\n"
      "measure: {rounds: 1, warmup: 0, samples: 2, launches_per_sample: 1, cache: warm}\n"
      "benchmarks:\n";
  const auto add = [&](const WorkloadSchema& schema, std::string_view suffix,
                       std::string_view measure) {
    text += fmt::format(
        "  - {{name: {0}{1}, workload: {0}, on_unsupported: emulate, "
        "measure: {{{2}}}, cases: {3}}}\n",
        schema.name, suffix, measure, schema.awkward_cases);
  };
  for (const Workload* workload : workloads) {
    if (!workload->schema().takes_recipe) add(workload->schema(), "", "");
  }
  add(workloads.front()->schema(), "_cold", "cache: cold, samples: 1");
  add(workloads.front()->schema(), "_graph", "launch: graph");
  Suite suite = parse_suite(text, "doctor", workloads);
  for (Benchmark& extra : std::span(suite.benchmarks).last(2)) {
    extra.rows.resize(1);
    for (Axis& axis : extra.rows.front()) axis.values = {axis.values[axis.values.size() / 2]};
  }
  return suite;
}

void check_workloads(const Results& results, std::size_t device, std::vector<Check>& checks) {
  const std::string& id = results.plan.devices[device].id;
  std::map<std::string, std::map<Status, std::size_t>> tallies;
  for (const Case& item : results.plan.cases) {
    if (item.device != device) continue;
    ++tallies[item.workload][item.status];
    if (item.status != Status::failed || !item.reason) continue;
    // One cause, such as an unusable device, is given once.
    if (checks.empty() || checks.back().device != id ||
        checks.back().detail != item.reason->message) {
      checks.push_back({id, item.id, CheckStatus::failed, item.reason->message});
    }
  }
  for (auto& [workload, tally] : tallies) {
    const CheckStatus verdict = tally[Status::ok] > 0 ? CheckStatus::passed : CheckStatus::note;
    checks.push_back(
        {id, workload, tally[Status::failed] > 0 ? CheckStatus::failed : verdict,
         fmt::format("at awkward sizes, {} verified, {} failed, {} did not apply",
                     tally[Status::ok], tally[Status::failed], tally[Status::skipped])});
  }
}

Check judge_timer(const TimerCheck& timer, const DeviceInfo& device) {
  constexpr double kTolerance = 0.02;
  Check check{.device = device.id, .name = fmt::format("{} timer", name_of(timer.timer))};
  if (!timer.fault.empty()) {
    const bool expected = device.confidential && timer.timer == TimerKind::event;
    check.verdict = expected ? CheckStatus::note : CheckStatus::failed;
    check.detail = timer.fault + (expected ? ", as it may under Confidential Computing" : "");
    return check;
  }
  check.detail =
      fmt::format("a wait of {} read as {}; tick {}, empty interval {}",
                  format_seconds(timer.waited), format_seconds(timer.measured),
                  format_seconds(timer.calibration.tick), format_seconds(timer.calibration.empty));
  const double slack =
      (kTolerance * timer.waited) + (2 * timer.calibration.tick) + timer.calibration.empty;
  if (std::abs(timer.measured - timer.waited) > slack) {
    // The host's clock also sees whatever else the machine is doing, and a profiler's work.
    const bool excusable = timer.timer == TimerKind::host || !device.watched_by.empty();
    check.verdict = excusable ? CheckStatus::warning : CheckStatus::failed;
    check.detail += "; the clocks disagree, or the machine is busy";
  }
  return check;
}

std::vector<TimerCheck> try_timers(const std::vector<TimerKind>& timers, const DeviceInfo& device,
                                   double timeout) {
  Worker worker([](double /*silence*/) { throw_if_interrupted(); });
  worker.open(device, timeout);
  return worker.check_timers(timers, timeout);
}

// In a worker of its own. Only cases that ask for it need it, so being unable to start is no fault.
Check check_cupti_timer(const DeviceInfo& device, double timeout) {
  Check absent{device.id, "cupti timer", CheckStatus::note};
  try {
    const TimerCheck timer = try_timers({TimerKind::cupti}, device, timeout).at(0);
    if (!timer.fault.starts_with(kCuptiCannotStart)) return judge_timer(timer, device);
    absent.detail = timer.fault;
  } catch (const CaseFailure& failure) {
    absent.detail = failure.what();
  }
  return absent;
}

void check_timers_of(const DeviceInfo& device, double timeout, std::vector<Check>& checks) {
  try {
    for (const TimerCheck& timer : try_timers(timers_of(device), device, timeout))
      checks.push_back(judge_timer(timer, device));
    if (device.backend == "cuda") checks.push_back(check_cupti_timer(device, timeout));
  } catch (const CaseFailure& failure) {
    checks.push_back({device.id, "timers", CheckStatus::failed, failure.what()});
  }
}

// Each has a worker of its own, since a broken one may abort. None is needed to measure.
Check check_library(VendorLibrary library, const DeviceInfo& device, double timeout) {
  Check check{.device = device.id, .name = std::string(name_of(library))};
  try {
    Worker worker([](double /*silence*/) { throw_if_interrupted(); });
    check.detail = worker.describe_library(check.name, device, timeout);
  } catch (const CaseFailure& failure) {
    check.verdict = CheckStatus::note;
    check.detail = failure.what();
  }
  return check;
}

void check_conditions(const Results& results, std::size_t index, std::vector<Check>& checks) {
  const DeviceInfo& device = results.plan.devices[index];
  std::vector<Round> rounds;
  std::vector<Note> notes;
  for (std::size_t i = 0; i < results.plan.cases.size(); ++i) {
    const Case& item = results.plan.cases[i];
    if (item.device != index) continue;
    std::ranges::copy(results.measurement_of(i).rounds, std::back_inserter(rounds));
    for (const Note& note : item.warnings) {
      if (note.code == "gate_timed_out" || note.code == "numa_unbound")
        merge_warnings(notes, {note});
    }
  }
  if (rounds.empty()) return;
  merge_warnings(notes, machine_warnings(results.context, device, device.is_gpu, rounds));
  for (const Note& note : notes) {
    checks.push_back({device.id, note.code.text(), CheckStatus::warning, note.message});
  }
  const LinkJudgement link = judge_link(rounds);
  if (link.health == LinkHealth::half_width) {
    checks.push_back({device.id, "pcie_link", CheckStatus::note,
                      fmt::format("it ran at {}. Many clouds and desktops are wired so; only a "
                                  "like machine can show whether this one should be",
                                  link.shortfall)});
  } else if (link.health == LinkHealth::unread && device.is_gpu) {
    checks.push_back({device.id, "pcie_link", CheckStatus::note,
                      "the sensors do not tell whether the link to the host is at its best"});
  }
  for (const std::string& notice : device.notices) {
    checks.push_back({device.id, "device", CheckStatus::note, notice});
  }
  if (notes.empty()) {
    checks.push_back({device.id, "conditions", CheckStatus::passed, "nothing amiss was seen"});
  }
}

}  // namespace

Diagnosis diagnose(const Machine& machine, const std::vector<DeviceInfo>& devices,
                   Workloads workloads, const RunOptions& options, Observer& observer) {
  Diagnosis diagnosis{.machine = machine};
  std::vector<Check>& checks = diagnosis.checks;
  for (const BackendReport& backend : machine) {
    if (backend.state == BackendState::ready) continue;
    checks.push_back(
        {backend.name, "back end",
         backend.state == BackendState::broken ? CheckStatus::failed : CheckStatus::note,
         backend.detail});
  }

  const Suite suite = awkward_suite(workloads);
  Journal none({}, observer);
  diagnosis.results = run_plan({.context = read_context(suite.name),
                                .plan = make_plan(suite, expand_suite(suite, {}), devices)},
                               machine, options, none, observer);
  const DeviceLocks locks(diagnosis.results, machine, options.lock_timeout, observer);
  for (std::size_t index = 0; index < devices.size(); ++index) {
    check_workloads(diagnosis.results, index, checks);
    check_timers_of(devices[index], options.driver_timeout, checks);
    check_conditions(diagnosis.results, index, checks);
    for (const VendorLibrary library : libraries_for(devices[index])) {
      checks.push_back(check_library(library, devices[index], options.driver_timeout));
    }
  }

  diagnosis.status = judge(diagnosis.results).status;
  if (diagnosis.status == ExitStatus::passed &&
      std::ranges::count(checks, CheckStatus::failed, &Check::verdict) != 0) {
    diagnosis.status = ExitStatus::could_not_tell;
  }
  return diagnosis;
}

}  // namespace gpubench

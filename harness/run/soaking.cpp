#include "run/soaking.h"

#include <fmt/format.h>

#include <algorithm>

namespace gpubench {
namespace {

Soak soak_from(RoundJob& job) try {
  if (job.report && job.report->soak) return *std::move(job.report->soak);
  std::rethrow_exception(job.failure);
} catch (const CaseFailure& failure) {
  return {.failure = Note{failure.kind(), failure.what()}};
} catch (const std::runtime_error& stall) {
  return {.failure = Note{kTimeLimitCode, stall.what()}};
}

}  // namespace

std::map<std::size_t, Soak> soak_devices(const Plan& plan, const std::vector<std::size_t>& devices,
                                         double seconds, Crew::Schedule& schedule) {
  std::vector<std::unique_ptr<Worker>> workers;
  std::vector<RoundJob> jobs;
  for (const std::size_t device : devices) {
    const Workload* workload = *std::ranges::find_if(plan.workloads, [&](const Workload* each) {
      return !each->soak_loads(plan.devices[device], 0).empty();
    });
    try {
      workers.push_back(schedule.start_worker(device, {}));
    } catch (const CaseFailure& failure) {
      schedule.abandon(device, failure.what());
      continue;
    }
    jobs.push_back(
        {.index = device,
         .worker = workers.back().get(),
         .request = {.workload = std::string(workload->schema().name), .soak_seconds = seconds}});
  }
  run_jobs(jobs);
  std::map<std::size_t, Soak> soaks;
  for (RoundJob& job : jobs)
    (soaks[job.index] = soak_from(job)).device = plan.devices[job.index].id;
  return soaks;
}

std::optional<Note> judge_soak(const Soak& soak) {
  if (soak.failure) {
    const bool is_at_fault = is_defect(soak.failure->code);
    return Note{soak.failure->code, (is_at_fault ? "the device failed its soak: "
                                                 : "the soak could not be finished: ") +
                                        soak.failure->message};
  }
  for (const auto& [name, count] : new_errors(soak)) {
    if (name.ends_with("uncorrected") || name == "failed_remapping") {
      return Note{
          "hardware_error",
          fmt::format("the device's count of {} rose by {:.0f} during the run", name, count)};
    }
  }
  return std::nullopt;
}

}  // namespace gpubench

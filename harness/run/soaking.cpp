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

std::optional<Note> find_fault(const Soak& soak) {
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

}  // namespace

bool Soaking::is_owed(std::size_t device) const {
  const Soak* soak = state_.soak_of(device);
  return soak == nullptr || (soak->failure && !is_defect(soak->failure->code));
}

std::map<std::size_t, Soak> Soaking::ask(const std::vector<std::size_t>& devices, double seconds) {
  const Plan& plan = state_.results().plan;
  std::map<std::size_t, Soak> soaks;
  std::vector<std::unique_ptr<Worker>> workers;
  std::vector<RoundJob> jobs;
  for (const std::size_t device : devices) {
    const Workload* workload = *std::ranges::find_if(plan.workloads, [&](const Workload* each) {
      return !each->soak_loads(plan.devices[device], 0).empty();
    });
    try {
      workers.push_back(schedule_.start_worker(device, {}));
    } catch (const CaseFailure& failure) {
      soaks[device].failure = {Failure::device_unusable, failure.what()};
      continue;
    }
    jobs.push_back(
        {.index = device,
         .worker = workers.back().get(),
         .request = {.workload = std::string(workload->schema().name), .soak_seconds = seconds}});
  }
  run_jobs(jobs);
  for (RoundJob& job : jobs) soaks[job.index] = soak_from(job);
  for (auto& [device, soak] : soaks) soak.device = plan.devices[device].id;
  return soaks;
}

void Soaking::conclude(std::size_t device, Soak soak) {
  soak = state_.record(std::move(soak));
  soak.failure = find_fault(soak);
  journal_.add(state_.record(soak));
  if (soak.failure) condemn_(device, *soak.failure);
}

void Soaking::soak(const std::vector<std::size_t>& devices, double seconds) {
  std::vector<std::size_t> usable;
  for (auto& [device, start] : ask(devices, 0)) {
    if (start.failure) {
      conclude(device, std::move(start));
      continue;
    }
    start.failure = {"interrupted", "the run ended before the soak did"};
    journal_.add(state_.record(std::move(start)));
    usable.push_back(device);
  }
  for (auto& [device, soak] : ask(usable, seconds)) conclude(device, std::move(soak));
}

void Soaking::count_errors_again() {
  for (std::size_t device = 0; device < state_.results().plan.devices.size(); ++device) {
    const Soak* earlier = state_.soak_of(device);
    if (earlier == nullptr || earlier->failure || earlier->errors_before.empty()) continue;
    Soak soak = *earlier;
    const Soak again = ask({device}, 0).at(device);
    soak.failure = again.failure;
    for (const auto& [name, count] : again.errors_after) soak.errors_after[name] = count;
    conclude(device, std::move(soak));
  }
}

}  // namespace gpubench

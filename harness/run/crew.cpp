#include "run/crew.h"

#include <algorithm>

#include "core/random.h"
#include "run/lock_step.h"

namespace gpubench {
namespace {

// Another worker has the device, and it may admit only one.
class DeviceTaken : public std::exception {};

Note fewer_neighbours() {
  return {"fewer_concurrent",
          "some of the other GPUs did not run this at the same time, so the load was lighter"};
}

}  // namespace

Crew::Crew(const Plan& plan, const OldPart& old_part, Schedule& schedule)
    : plan_(plan), old_part_(old_part), schedule_(schedule) {
  for (std::size_t index = 0; index < plan.cases.size(); ++index) {
    if (has_code(plan.cases[index].warnings, "whole_turns"))
      obstacles_[index] = "its earlier rounds had to";
  }
}

void Crew::run_round(CaseQueue queue, std::size_t round, std::uint64_t seed) {
  Random random(seed);
  random.shuffle(std::span(queue));
  // So that each kind of worker starts once. The kinds take turns to go first.
  std::ranges::stable_sort(queue, [&](const CaseGroup& one, const CaseGroup& other) {
    return round % 2 == 0 ? kind_for(one) < kind_for(other) : kind_for(other) < kind_for(one);
  });
  CaseGroup apart;
  for (position_ = 0; const CaseGroup& group : queue) {
    bool is_done = false;
    try {
      is_done = takes_turns(group) ? run_in_turns(group, round, random.next()) : run_group(group);
    } catch (const DeviceTaken&) {
      dismiss();
      for (const CaseGroup& each : queue) keep_apart(each, kOneProcessOnly);
    }
    if (!is_done) apart.insert(apart.end(), group.begin(), group.end());
    ++position_;
  }
  // In random order, as run_in_lock_step ends its jobs.
  while (!workers_.empty()) {
    workers_.erase(
        std::next(workers_.begin(), static_cast<std::ptrdiff_t>(random.below(workers_.size()))));
  }
  run_apart(std::move(apart), round);
}

WorkerKind Crew::kind_for(const CaseGroup& group) const {
  WorkerKind kind;
  for (const std::size_t index : group) kind.admit(plan_.cases[index]);
  return kind;
}

bool Crew::run_group(const CaseGroup& group) {
  std::vector<RoundJob> jobs = jobs_for(group);
  run_jobs(jobs);
  if (!plan_.cases[group.front()].concurrent && workers_.size() > 1 &&
      std::ranges::any_of(jobs, may_have_lacked_memory)) {
    dismiss();
    return false;
  }
  const auto stayed =
      static_cast<std::size_t>(std::ranges::count(jobs, nullptr, &RoundJob::failure));
  for (RoundJob& job : jobs) {
    if (job.report && stayed < group.size()) job.report->warnings.push_back(fewer_neighbours());
  }
  record(jobs);
  return true;
}

bool Crew::run_in_turns(CaseGroup group, std::size_t round, std::uint64_t seed) {
  std::vector<const Case*> cases;
  for (const std::size_t index : group) cases.push_back(&plan_.cases[index]);
  const DeviceInfo& device = plan_.devices[cases.front()->device];
  if (const auto obstacle = obstacle_to_lock_step(device, cases)) keep_apart(group, *obstacle);
  if (std::ranges::any_of(group, [&](std::size_t index) { return obstacles_.contains(index); }))
    return false;

  // Whichever goes first also gets its memory first.
  std::ranges::rotate(group,
                      group.begin() + static_cast<std::ptrdiff_t>((round + 1) % group.size()));
  std::vector<RoundJob> jobs = jobs_for(group);
  std::optional<std::string> obstacle;
  if (jobs.size() > 1) {
    // A CPU's own samples seldom get precise, and a gate's verdict comes from the turns.
    constexpr double kShareOfOwnSamples = 0.05;
    if (!device.is_gpu && !old_part_.pairs.empty()) {
      for (RoundJob& job : jobs) job.request.allowance.share_of_max_time = kShareOfOwnSamples;
    }
    obstacle = run_in_lock_step(jobs, seed);
  } else {
    run_jobs(jobs);
  }
  record(jobs);
  if (!obstacle) return true;
  keep_apart(group, *obstacle);
  dismiss();
  return false;
}

// One side and then the other, so that each starts one worker: old, new, new, old.
void Crew::run_apart(CaseGroup cases, std::size_t round) {
  std::ranges::stable_sort(cases, {}, [&](std::size_t index) { return kind_for({index}); });
  std::ranges::stable_partition(
      cases, [&](std::size_t index) { return old_part_.has(plan_.cases[index].device); });
  if (round % 2 == 1) std::ranges::reverse(cases);
  for (const std::size_t index : cases) {
    if (!workers_.contains({plan_.cases[index].device, 0})) dismiss();
    std::vector<RoundJob> jobs = jobs_for({index});
    run_jobs(jobs);
    for (RoundJob& job : jobs) {
      if (job.report && obstacles_.contains(index))
        job.report->warnings.push_back(whole_turns_note(obstacles_[index]));
      // If it fails alone too, the rest of its group may take turns again.
      if (job.failure)
        std::erase_if(obstacles_, [](const auto& each) { return each.second == kFailedInCompany; });
    }
    record(jobs);
    ++position_;
  }
  dismiss();
}

void Crew::keep_apart(const CaseGroup& group, const std::string& obstacle) {
  if (!takes_turns(group)) return;
  for (const std::size_t index : group) obstacles_.emplace(index, obstacle);
}

std::vector<RoundJob> Crew::jobs_for(const CaseGroup& group) {
  if (const WorkerKind kind = kind_for(group); std::exchange(kind_, kind) != kind) dismiss();
  std::vector<RoundJob> jobs;
  std::map<std::size_t, std::size_t> seats_taken;
  for (const std::size_t index : group) {
    const Case& item = plan_.cases[index];
    const std::pair seat(item.device, seats_taken[item.device]);
    std::optional<RoundRequest> request = schedule_.request_if_due(
        index, item.concurrent ? group.size() : 1, !workers_.contains(seat));
    if (!request) continue;
    try {
      if (!workers_.contains(seat))
        workers_.emplace(seat, schedule_.start_worker(item.device, kind_));
    } catch (const CaseFailure& failure) {
      if (!item.concurrent && !workers_.empty()) throw DeviceTaken();
      schedule_.abandon(item.device, failure.what());
      continue;
    }
    ++seats_taken[item.device];
    jobs.push_back({index, workers_[seat].get(), *std::move(request)});
  }
  return jobs;
}

void Crew::record(std::vector<RoundJob>& jobs) {
  const int partners = static_cast<int>(workers_.size()) - 1;
  for (RoundJob& job : jobs) {
    if (job.report) {
      job.report->round.position = position_;
      // A sensor cannot tell this run's idle workers from strangers.
      std::optional<int>& others = job.report->round.telemetry.other_processes;
      if (others && !plan_.cases[job.index].concurrent) others = std::max(*others - partners, 0);
    }
    if (job.is_done()) schedule_.record(job);
    // A fault may have damaged the context, so the next case gets a fresh one.
    if (job.failure)
      std::erase_if(workers_, [&](const auto& seat) { return seat.second.get() == job.worker; });
  }
}

}  // namespace gpubench

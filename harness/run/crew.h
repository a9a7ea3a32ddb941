// The workers of one round, and how they share a device: in lock step where they can, and one at a
// time where they cannot.
#pragma once

#include <map>
#include <memory>

#include "run/run_state.h"
#include "run/supervisor.h"
#include "run/worker_kind.h"

namespace gpubench {

// What one crew runs in a round: a device's own cases, or those of --concurrent.
using CaseQueue = std::vector<CaseGroup>;

class Crew {
 public:
  // The run that it works for.
  class Schedule {
   public:
    virtual ~Schedule() = default;
    // Absent if the case is not due, or has no time. So many GPUs run it `at_once`.
    virtual std::optional<RoundRequest> request_if_due(std::size_t index, std::size_t at_once,
                                                       bool needs_worker) = 0;
    // Throws CaseFailure.
    virtual std::unique_ptr<Worker> start_worker(std::size_t device, WorkerKind kind) = 0;
    // The device cannot be opened, though no other worker holds it.
    virtual void abandon(std::size_t device, const std::string& cause) = 0;
    // The job is done.
    virtual void record(RoundJob& job) = 0;
  };

  // The arguments must outlive it.
  Crew(const Plan& plan, const OldPart& old_part, Schedule& schedule);

  // In fresh workers, and an order that the seed decides.
  void run_round(CaseQueue queue, std::size_t round, std::uint64_t seed);

 private:
  [[nodiscard]] bool takes_turns(const CaseGroup& group) const {
    return group.size() > 1 && !plan_.cases[group.front()].concurrent;
  }
  // For those of its cases that are due, and whose device can be opened.
  std::vector<RoundJob> jobs_for(const CaseGroup& group);
  void dismiss() { workers_.clear(); }
  [[nodiscard]] WorkerKind kind_for(const CaseGroup& group) const;
  // False if its cases must run with no other worker alive.
  bool run_group(const CaseGroup& group);
  bool run_in_turns(CaseGroup group, std::size_t round, std::uint64_t seed);
  void run_apart(CaseGroup cases, std::size_t round);
  void keep_apart(const CaseGroup& group, const std::string& obstacle);
  void record(std::vector<RoundJob>& jobs);

  const Plan& plan_;
  const OldPart& old_part_;
  Schedule& schedule_;
  // By device, and by place among those that take turns on it.
  std::map<std::pair<std::size_t, std::size_t>, std::unique_ptr<Worker>> workers_;
  WorkerKind kind_;                               // Of them all.
  std::map<std::size_t, std::string> obstacles_;  // To lock step, by case.
  int position_ = 0;                              // In the round.
};

}  // namespace gpubench

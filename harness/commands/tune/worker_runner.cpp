#include "commands/tune/worker_runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "results/warnings.h"
#include "results/withholding.h"
#include "run/interruption.h"
#include "run/lock_step.h"
#include "run/precompile.h"

namespace gpubench::tune {
namespace {

// A screening's visit is a part of a round. The first in a process must still bring the clocks up.
void shorten(RoundRequest& request, double share, bool is_first) {
  constexpr int kUsualSamples = 100;  // What the default precision takes, with 2% of noise.
  constexpr int kUsualRounds = 5;
  constexpr int kFewestSamples = 3;
  constexpr int kWarmUpParts = 5;
  constexpr double kBriefWarmUp = 0.005;
  MeasureSettings& settings = request.settings;
  const double rounds = share * std::max(settings.rounds, kUsualRounds);
  if (!is_first) {
    if (!settings.samples) request.allowance.seconds = rounds * settings.max_time;
    if (settings.warmup_launches) {
      settings.warmup_launches = (*settings.warmup_launches + kWarmUpParts - 1) / kWarmUpParts;
    } else {
      settings.warmup_seconds =
          settings.warmup_seconds ? *settings.warmup_seconds / kWarmUpParts : kBriefWarmUp;
    }
  } else if (!settings.samples) {
    request.allowance.seconds = (2 + rounds) * settings.max_time;
  }
  settings.samples =
      std::max(kFewestSamples,
               static_cast<int>(std::lround(rounds * settings.samples.value_or(kUsualSamples))));
}

}  // namespace

WorkerRunner::WorkerRunner(std::vector<Case> candidates, const DeviceInfo& device,
                           const Context& context, double driver_timeout, Progress progress,
                           Observer& observer)
    : candidates_(std::move(candidates)),
      checked_(candidates_.size()),
      device_(device),
      context_(context),
      driver_timeout_(driver_timeout),
      progress_(std::move(progress)),
      observer_(observer) {
  std::vector<CaseToCompile> cases;
  cases.reserve(candidates_.size());
  for (const Case& item : candidates_) cases.push_back({&item, &device_});
  precompile(cases, "", [this](const std::string& current) {
    throw_if_interrupted();
    observer_.progress({.done = progress_.done, .total = progress_.total, .current = current});
    return true;
  });
}

void WorkerRunner::start_afresh() {
  worker_.reset();
  done_together_.clear();
}

std::unique_ptr<Worker> WorkerRunner::open_worker() {
  const auto while_waiting = [this](double /*silence*/) {
    throw_if_interrupted();
    observer_.progress(progress_);
  };
  auto worker = std::make_unique<Worker>(while_waiting, "", worker_kind_for(candidates_.front()));
  try {
    worker->open(device_, driver_timeout_);
  } catch (const CaseFailure& failure) {
    throw CouldNotTell(fmt::format("{} is unusable: {}", device_.id, failure.what()));
  }
  return worker;
}

void WorkerRunner::change_timer(TimerKind timer) {
  observer_.notice(
      fmt::format("{}: a timer proved unsound, so the race starts again with the {} timer",
                  device_.id, name_of(timer)));
  for (Case& each : candidates_) each.measure.timer = timer;
  done_together_.clear();
  throw TimerChanged();
}

RoundRequest WorkerRunner::request_of(std::size_t candidate, const Effort& effort) const {
  RoundRequest request = request_for(candidates_[candidate]);
  request.allowance.loaded_telemetry = false;
  request.verify_before = !checked_[candidate];
  request.needs_new_values = need_new_values_.contains(candidate);
  request.verify_after = effort.is_last;
  if (effort.kind == Effort::Kind::screening) shorten(request, effort.share, !worker_);
  if (effort.kind == Effort::Kind::check) {
    request.settings.warmup_launches = 0;
    request.settings.samples = 1;
  }
  return request;
}

void WorkerRunner::visit_together(std::span<const std::size_t> candidates, const Effort& effort) {
  std::vector<const Case*> cases;
  for (const std::size_t candidate : candidates) cases.push_back(&candidates_[candidate]);
  if (!obstacle_) obstacle_ = obstacle_to_lock_step(device_, cases);
  if (obstacle_ || candidates.size() < 2) return;
  std::vector<std::unique_ptr<Worker>> workers;
  std::vector<RoundJob> jobs;
  try {
    for (const std::size_t candidate : candidates) {
      jobs.push_back(
          {candidate, workers.emplace_back(open_worker()).get(), request_of(candidate, effort)});
    }
  } catch (const CouldNotTell&) {
    if (workers.empty()) throw;
    obstacle_ = kOneProcessOnly;
    return;
  }
  obstacle_ = run_in_lock_step(jobs, context_.seed + candidates.front());
  for (RoundJob& job : jobs) {
    if (job.is_done()) done_together_.emplace(job.index, std::move(job));
  }
}

RoundReport WorkerRunner::measure(std::size_t candidate, const Effort& effort) {
  if (const auto done = done_together_.extract(candidate)) {
    const RoundJob& job = done.mapped();
    if (!job.report) std::rethrow_exception(job.failure);
    return *job.report;
  }
  const RoundRequest request = request_of(candidate, effort);
  if (!worker_) worker_ = open_worker();
  try {
    RoundReport report = worker_->measure(request);
    if (obstacle_) report.warnings.push_back(whole_turns_note(*obstacle_));
    return report;
  } catch (const CaseFailure&) {
    worker_.reset();
    throw;
  }
}

Round WorkerRunner::visit(std::size_t candidate, const Effort& effort) {
  Case& item = candidates_[candidate];
  RoundReport report = measure(candidate, effort);
  checked_[candidate] = true;
  if (item.recipe && had_new_values(report)) need_new_values_.insert(candidate);
  item.params.update(report.chosen);
  if (const std::optional<Note> reason =
          reason_to_withhold(item, device_, context_, {&report.round, 1}, report.warnings)) {
    throw Disqualified(*reason);
  }
  if (report.round.method.timer != item.measure.timer) change_timer(report.round.method.timer);
  item.measure.launches_per_sample = report.round.method.launches_per_sample;
  if (effort.kind == Effort::Kind::round) merge_warnings(item.warnings, report.warnings);
  return std::move(report.round);
}

}  // namespace gpubench::tune

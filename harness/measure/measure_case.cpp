#include "measure/measure_case.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/statistics.h"
#include "core/stopwatch.h"
#include "device/arithmetic_units.h"
#include "measure/alternatives.h"
#include "measure/audit.h"
#include "measure/energy.h"
#include "measure/saved_mismatch.h"
#include "measure/stream_use.h"
#include "measure/take_round.h"

namespace gpubench {
namespace {

// A later round's first launch, which may wait for a loader and so is never timed.
void launch_first(DeviceSession& session, Trial& trial, VariedTrial* varied) {
  if (varied != nullptr) trial.poison_outputs();
  launch_once(session, trial);
  if (varied != nullptr) varied->compare_outputs();
}

// A built-in workload's further checks get a share of the processor time that the round has cost.
// A suite that fixes the count of samples wants its launches few.
std::int64_t recheck(Trial& trial, const RoundRequest& request, const Round& round, double cost) {
  constexpr double kShare = 0.08;
  constexpr double kMost = 24;
  if (request.settings.samples) return 0;
  const double seconds = std::min(kShare * cost, request.allowance.seconds - round.wall_seconds);
  // The host may sleep while a device works.
  const double on_device = std::max(kShare * round.wall_seconds, seconds) / median(round.samples);
  const auto most = static_cast<std::int64_t>(std::min(on_device, kMost));
  const double deadline = processor_seconds() + seconds;
  std::int64_t checked = 0;
  for (; checked < most && processor_seconds() < deadline; ++checked) trial.verify();
  return checked;
}

void add_turns(DeviceSession& session, Trial& trial, const Traits& traits,
               const RoundRequest& request, const AwaitTurn& await_turn, RoundReport& report) {
  auto* const varied = dynamic_cast<VariedTrial*>(&trial);
  MeasureSettings used = request.settings;
  used.timer = report.round.method.timer;
  used.launches_per_sample = report.round.method.launches_per_sample;
  if (varied != nullptr) varied->renew_inputs(renewal_for(used, report.warnings));
  report.round.turns =
      take_turns(session, trial, traits, used, report.round, report.chosen, await_turn);
  if (varied != nullptr) {
    if (report.round.turns) after_timing([&] { varied->check_outputs(); });
    varied->use_suite_inputs();
  }
}

void add_peak_and_energy(DeviceSession& session, Trial& trial, const Needs& needs,
                         const RoundRequest& request, Round& round) {
  round.peak_flop_per_s = trial.measure_peak_flop_per_s();
  if (needs.traits.power_bound) {
    const bool can_afford = request.allowance.seconds - round.wall_seconds > kLongestEnergyRun;
    if (request.round == 0 && !request.settings.samples && can_afford)
      round.joules = measure_joules(session, trial);
  } else if (!round.peak_flop_per_s) {
    round.peak_flop_per_s =
        boosted_peak(needs.work.peak_flop_per_s, session.device().info(), round.telemetry);
  }
}

void warn_of_misplacement(Device& device, const Needs& needs, RoundReport& report) {
  const std::optional<std::string> misplaced = device.take_misplacement();
  if (misplaced && (needs.traits.reaches_host || !device.info().is_gpu)) {
    report.warnings.push_back(
        {"numa_unbound", *misplaced + "; free memory there, or let this process use that node"});
  }
}

struct RoundStart {
  double processor = processor_seconds();
  Stopwatch clock;
};

RoundReport measure_trial(DeviceSession& session, const Workload& workload, Trial& trial,
                          Needs needs, const RoundRequest& request, const RoundStart& start,
                          const Meeting& meet, const AwaitTurn& await_turn) {
  RoundReport report{.chosen = choose_alternative(session, trial, needs.traits, request)};
  Params as_chosen = request.params;
  as_chosen.update(report.chosen);
  needs.traits = workload.needs(as_chosen, session.device().info()).traits;
  auto* const varied = dynamic_cast<VariedTrial*>(&trial);
  const bool is_traced = request.settings.timer == TimerKind::cupti;
  if (varied != nullptr && is_traced) varied->allow_other_streams();
  if (request.verify_before) {
    report.counters = trial.verify();
    report.launch_hash = trial.launch_hash();
    report.compiler = trial.compiler();
    session.stream().synchronize();
  } else {
    launch_first(session, trial, varied);
  }

  if (varied == nullptr) {
    report.round = take_round(session, trial, needs.traits, request, meet, report.warnings);
  } else {
    report.python = varied->python();
    LaunchChecks checks(*varied, request, start.clock);
    report.round =
        take_varied_round(session, *varied, needs.traits, request, meet, checks, report.warnings);
    report.round.first_call_seconds = varied->first_call_seconds();
    const bool in_full = is_verified_in_full(request);
    after_timing([&] {
      checks.make_up_number(report.round, in_full,
                            request.allowance.seconds - report.round.wall_seconds);
      if (request.verify_before) varied->check_inputs_are_read();
      if (in_full) varied->look_for_stray_work();
    });
  }
  report.round.cycles_per_s = trial.cycles_per_second();
  if (request.in_turns) add_turns(session, trial, needs.traits, request, await_turn, report);
  add_peak_and_energy(session, trial, needs, request, report.round);
  const double cost = processor_seconds() - start.processor;
  std::ranges::move(trial.warnings(), std::back_inserter(report.warnings));
  if (varied != nullptr && needs.traits.foreign && !is_traced &&
      !has_code(report.warnings, kStrayWorkCode)) {
    if (auto note = find_unwatched_work(session, *varied, needs.traits, report.round))
      report.warnings.push_back(*std::move(note));
  }
  warn_of_misplacement(session.device(), needs, report);
  std::int64_t checked = (request.verify_before ? 1 : 0) + (request.verify_after ? 1 : 0);
  after_timing([&] {
    if (varied == nullptr) {
      trial.check_outputs();
      checked += 1 + recheck(trial, request, report.round, cost);
    }
    if (request.verify_after) trial.verify();
  });
  report.round.checked_launches = varied != nullptr ? varied->checked_launches() : checked;
  return report;
}

}  // namespace

RoundRequest request_for(const Case& item) {
  return {.id = item.id,
          .workload = item.workload,
          .recipe = item.recipe ? std::optional(*item.recipe) : std::nullopt,
          .kernel_hash = item.kernel_hash,
          .params = item.params,
          .settings = item.measure};
}

bool had_new_values(const RoundReport& report) {
  MeasureSettings used;
  used.launches_per_sample = report.round.method.launches_per_sample;
  return renewal_for(used, report.warnings) == Renewal::generate;
}

RoundReport measure_case(DeviceSession& session, const Workload& workload,
                         const RoundRequest& request, const Meeting& meet,
                         const AwaitTurn& await_turn) {
  const ProfilerRange range(session.device(), request.id.c_str());
  const RoundStart start;
  Needs needs = workload.needs(request.params, session.device().info());
  const std::unique_ptr<Trial> trial = prepare_trial(session, workload, request.params, needs);
  try {
    return measure_trial(session, workload, *trial, std::move(needs), request, start, meet,
                         await_turn);
  } catch (const CaseFailure& failure) {
    throw CaseFailure(failure.kind(), failure.what() + save_mismatch(*trial, request));
  }
}

std::unique_ptr<Trial> prepare_trial(DeviceSession& session, const Workload& workload,
                                     const Params& params, const Needs& needs) {
  session.make_room(needs.device_bytes);
  session.device().reset_cache_policy(session.stream());
  return workload.prepare(params, session.device(), session.stream());
}

std::vector<TimerKind> timers_of(const DeviceInfo& device) {
  std::vector<TimerKind> timers;
  if (device.has_events) timers.push_back(TimerKind::event);
  if (device.has_clock()) timers.push_back(TimerKind::globaltimer);
  timers.push_back(TimerKind::host);
  return timers;
}

std::vector<TimerCheck> check_timers(DeviceSession& session, std::span<const TimerKind> timers) {
  constexpr double kWait = 0.02;
  std::vector<TimerCheck> checks;
  for (const TimerKind kind : timers) {
    TimerCheck& check = checks.emplace_back(TimerCheck{.timer = kind});
    try {
      const CalibratedTimer& timer = session.timer(check.timer);
      check.calibration = timer.calibration;
      const TimedWait wait = session.time_wait(*timer.timer, check.timer, kWait);
      check.waited = wait.waited;
      check.measured = wait.measured;
    } catch (const TimerFault& fault) {
      check.fault = fault.what();
    }
  }
  return checks;
}

}  // namespace gpubench

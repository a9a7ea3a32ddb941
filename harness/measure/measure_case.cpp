#include "measure/measure_case.h"

#include <fmt/format.h>

#include <algorithm>

namespace gpubench {
namespace {

Round time_with_fallbacks(Rig& rig, Trial& trial, const Traits& traits, const RoundRequest& request,
                          std::vector<Note>& warnings) {
  MeasureSettings settings = request.settings;
  GateKind surest_gate = request.surest_gate;
  while (true) {
    try {
      Sampler sampler(rig, trial, traits, settings, surest_gate);
      return sample_round(sampler, rig, settings, request.allowance, warnings);
    } catch (const GateExpired& expiry) {
      surest_gate = GateKind::delay;
      warnings.push_back(
          {"gate_timed_out",
           fmt::format("{}; those samples were discarded, and a fixed delay is used as the gate",
                       expiry.what())});
    } catch (const TimerFault& fault) {
      if (settings.timer == TimerKind::host) throw CaseFailure(Failure::bad_timer, fault.what());
      if (settings.timer_forced) {
        throw CaseFailure(Failure::bad_timer,
                          fmt::format("{}; timer 'auto' would change to another", fault.what()));
      }
      settings.timer = settings.timer == TimerKind::event && rig.device().info().has_clock()
                           ? TimerKind::globaltimer
                           : TimerKind::host;
      warnings.push_back({"timer_changed", fmt::format("{}, so the {} timer is used", fault.what(),
                                                       name_of(settings.timer))});
    }
  }
}

}  // namespace

RoundReport measure_case(Rig& rig, const Workload& workload, const RoundRequest& request) {
  const Needs needs = workload.needs(request.params, rig.device().info());
  rig.make_room(needs.device_bytes);
  const std::unique_ptr<Trial> trial = workload.prepare(request.params, rig.device(), rig.stream());
  RoundReport report;
  if (request.verify_before) {
    report.counters = trial->verify();
  } else {
    trial->reset();
    trial->launch();
  }
  rig.stream().synchronize();

  trial->poison_outputs();
  report.round = time_with_fallbacks(rig, *trial, needs.traits, request, report.warnings);
  try {
    trial->check_outputs();
    if (request.verify_after) trial->verify();
  } catch (const CaseFailure& failure) {
    throw CaseFailure(failure.kind(), fmt::format("after timing, {}", failure.what()));
  }
  return report;
}

std::vector<TimerCheck> check_timers(Rig& rig) {
  constexpr double kWait = 0.02;
  const DeviceInfo& device = rig.device().info();
  std::vector<TimerCheck> checks;
  if (device.has_events) checks.push_back({.timer = TimerKind::event});
  if (device.has_clock()) checks.push_back({.timer = TimerKind::globaltimer});
  checks.push_back({.timer = TimerKind::host});
  for (TimerCheck& check : checks) {
    try {
      const CalibratedTimer& timer = rig.timer(check.timer);
      check.calibration = timer.calibration;
      const TimedWait wait = rig.time_wait(*timer.timer, check.timer, kWait);
      check.waited = wait.waited;
      check.measured = wait.measured;
    } catch (const TimerFault& fault) {
      check.fault = fault.what();
    }
  }
  return checks;
}

}  // namespace gpubench

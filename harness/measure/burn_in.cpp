#include "measure/burn_in.h"

#include <algorithm>

#include "core/heartbeat.h"
#include "core/statistics.h"
#include "core/stopwatch.h"
#include "measure/alternatives.h"
#include "measure/measure_case.h"
#include "measure/sound_sampler.h"

namespace gpubench {
namespace {

struct Load {
  Params params;
  Needs needs;
  std::unique_ptr<Trial> trial;
};

// The first that will run. Throws why the last would not.
Load prepare_load(DeviceSession& session, const Workload& workload, std::vector<Params> choices) {
  const DeviceInfo& device = session.device().info();
  for (std::size_t i = 0;; ++i) {
    Load load{.params = std::move(choices[i])};
    workload.complete(load.params);
    workload.resolve(load.params, device);
    load.needs = workload.needs(load.params, device);
    try {
      if (load.needs.obstacle) throw CaseFailure(Failure::declined, load.needs.obstacle->message);
      load.trial = prepare_trial(session, workload, load.params, load.needs);
      const std::vector<Params> ways = load.trial->alternatives();
      if (!ways.empty()) load.trial->choose(ways.front());
      return load;
    } catch (const CaseFailure& failure) {
      if (failure.kind() != Failure::declined || i + 1 == choices.size()) throw;
    }
  }
}

// The largest whose launches stay short enough for frequent readings, and for a display's watchdog.
Load largest_load(DeviceSession& session, const Workload& workload) {
  constexpr double kTooLongToGrow = 0.01;
  const DeviceInfo& device = session.device().info();
  for (int step = 0;; ++step) {
    Load load = prepare_load(session, workload, workload.soak_loads(device, step));
    if (workload.soak_loads(device, step + 1).empty()) return load;
    bool is_quick = false;
    // The first launch may wait for a loader, and any other for a busy host.
    for (int tries = 0; tries < 4 && !is_quick; ++tries) {
      const Stopwatch clock;
      launch_once(session, *load.trial);
      is_quick = clock.seconds() < kTooLongToGrow;
      load.trial->check_outputs();
    }
    if (!is_quick) return load;
  }
}

std::string describe_load(const Workload& workload, const Params& params) {
  std::string text(workload.schema().name);
  for (const ParamSpec& spec : workload.schema().params) {
    const Value* value = params.find(spec.name);
    if (value == nullptr || (*value == spec.fallback && spec.role != ParamRole::dtype)) continue;
    text += fmt::format(" {}={}", spec.name, spec.format(*value));
  }
  return text;
}

class LoadedRun {
 public:
  LoadedRun(Device& device, const Load& load, Soak& soak)
      : device_(device), load_(load), soak_(soak) {}

  void run(Sampler& sampler, double seconds) {
    constexpr double kMostReadings = 120;
    while (soak_.readings.empty() || soak_.readings.back().seconds < seconds) {
      read_after(sampler, std::min(seconds, clock_.seconds() + (seconds / kMostReadings)));
    }
  }

 private:
  void read_after(Sampler& sampler, double deadline) {
    constexpr double kBurstSeconds = 0.05;
    std::vector<double> times;
    std::optional<Telemetry> state;
    while (!state) {
      const Stopwatch burst_clock;
      const Readings readings = sampler.take(burst_, [&] {
        if (clock_.seconds() + latest_burst_ >= deadline) state = device_.read_telemetry();
      });
      soak_.compared_results += std::ssize(readings.seconds);
      load_.trial->check_outputs();
      times.insert(times.end(), readings.seconds.begin(), readings.seconds.end());
      latest_burst_ = burst_clock.seconds();
      if (latest_burst_ < kBurstSeconds) burst_ = std::min(2 * burst_, kTimerSlots);
      heartbeat();
    }
    soak_.readings.push_back({.seconds = clock_.seconds(),
                              .flop_per_s = load_.needs.work.flop_count / mean(times),
                              .clock_hz = state->clock_hz,
                              .power_w = state->power_w,
                              .temperature_c = state->temperature_c});
  }

  Device& device_;
  const Load& load_;
  Soak& soak_;
  Stopwatch clock_;
  std::size_t burst_ = 1;
  double latest_burst_ = 0;
};

void load_device(DeviceSession& session, const Workload& workload, double seconds, Soak& soak) {
  const Load load = largest_load(session, workload);
  soak.load = describe_load(workload, load.params);
  load.trial->verify();
  load.trial->compare_every_sample();
  const MeasureSettings settings{.timer = timers_of(session.device().info()).front(),
                                 .cache = CacheState::warm,
                                 .launches_per_sample = 1};
  LoadedRun run(session.device(), load, soak);
  std::vector<Note> about_timers;
  // A blocker would let the device rest.
  with_sound_sampler(session, *load.trial, load.needs.traits, settings, BlockerKind::none,
                     about_timers,
                     [&](Sampler& sampler, const MeasureSettings&) { run.run(sampler, seconds); });
}

}  // namespace

Soak burn_in(DeviceSession& session, const Workload& workload, double seconds) {
  Soak soak{.errors_before = session.device().error_counts()};
  try {
    if (seconds > 0) load_device(session, workload, seconds, soak);
  } catch (const CaseFailure& failure) {
    soak.failure = {failure.kind(), failure.what()};
  }
  soak.errors_after = session.device().error_counts();
  return soak;
}

}  // namespace gpubench

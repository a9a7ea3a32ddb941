#include "measure/sampling.h"

#include <algorithm>
#include <numeric>

#include "core/arithmetic.h"
#include "core/statistics.h"
#include "core/stopwatch.h"
#include "measure/scheduler_wait.h"
#include "measure/stopping.h"

namespace gpubench {
namespace {

// Limits are looked at between bursts.
constexpr double kLongestBurst = 0.05;
constexpr std::size_t kFewestSamples = 3;

class RoundSampling {
 public:
  RoundSampling(Sampler& sampler, DeviceSession& session, const MeasureSettings& settings,
                const Allowance& allowance)
      : sampler_(sampler),
        session_(session),
        device_(session.device()),
        settings_(settings),
        allowance_(allowance),
        max_time_(allowance.share_of_max_time * settings.max_time) {}

  Round run(std::vector<Note>& warnings, const CheckedSample& checked_sample) {
    const bool by_host = sampler_.method().timer == TimerKind::host;
    const double waited_before = by_host ? seconds_kept_waiting().value_or(0) : 0;
    if (settings_.warmup_launches) {
      warm_up_by_count(*settings_.warmup_launches);
    } else if (settings_.warmup_seconds) {
      warm_up_by_time(*settings_.warmup_seconds);
    } else {
      warm_up_until_steady(checked_sample);
    }
    sample();
    read_telemetry();
    if (late_ > round_.samples.size() / 4) {
      warnings.push_back({"gate_late",
                          "the host was still queueing when the gate opened, so times may include "
                          "the cost of submitting; try 'launch: graph', or a less busy host"});
    }
    round_.method = sampler_.method();
    if (!on_host_.empty()) round_.host_seconds = median(on_host_);
    if (!clocks_.empty()) round_.clock_hz = mean(clocks_);
    add_scaled(
        round_.kernels, kernels_,
        1.0 / round_.method.launches_per_sample / static_cast<double>(round_.samples.size()));
    round_.calibration = sampler_.calibration();
    round_.evicted_bytes = sampler_.evicted_bytes();
    round_.wall_seconds = clock_.seconds();
    if (by_host) round_.preempted_seconds = seconds_kept_waiting();
    if (round_.preempted_seconds) *round_.preempted_seconds -= waited_before;
    return std::move(round_);
  }

 private:
  // Fewer than `wanted` if they would not be done by `deadline`.
  Readings take(std::size_t wanted, double deadline, const std::function<void()>& meanwhile = {}) {
    const double start = clock_.seconds();
    const double affordable = std::min(deadline - start, kLongestBurst) / wall_per_sample_;
    Readings readings =
        sampler_.take(static_cast<std::size_t>(std::clamp(
                          affordable, 1.0, static_cast<double>(std::max<std::size_t>(wanted, 1)))),
                      meanwhile);
    elapsed_ += readings.elapsed;
    latest_burst_ = readings.seconds.size();
    wall_per_sample_ = (clock_.seconds() - start) / static_cast<double>(latest_burst_);
    return readings;
  }

  Readings warm(std::size_t wanted, double deadline) {
    Readings readings = take(wanted, deadline);
    count_as_warm_up(readings.seconds.size());
    return readings;
  }

  void count_as_warm_up(std::size_t samples) {
    round_.warmup_launches +=
        static_cast<std::int64_t>(samples) * sampler_.method().launches_per_sample;
  }

  // Warm-up gets half of the allowance. True if that is spent.
  bool warm_up_cut_short() {
    cut_short_ = cut_short_ || clock_.seconds() >= allowance_.seconds / 2;
    return cut_short_;
  }

  void warm_up_by_count(std::int64_t launches) {
    while (round_.warmup_launches < launches && !warm_up_cut_short()) {
      warm(static_cast<std::size_t>(ceil_div<std::int64_t>(launches - round_.warmup_launches,
                                                           sampler_.method().launches_per_sample)),
           allowance_.seconds / 2);
    }
  }

  void warm_up_by_time(double seconds) {
    while (clock_.seconds() < seconds && !warm_up_cut_short()) {
      warm(kTimerSlots, std::min(seconds, allowance_.seconds / 2));
    }
  }

  void warm_up_until_steady(const CheckedSample& checked_sample) {
    // A clock that has yet to rise looks steady for a while, above all on a GPU that was idle.
    shortest_warm_up_ = session_.leave_idle() && device_.info().is_gpu ? 0.2 : 0.025;
    const double own_deadline = std::max(max_time_, 2 * shortest_warm_up_);
    const double deadline = std::min(own_deadline, allowance_.seconds / 2);
    std::vector<double>& times = warm_up_times_;
    for (std::size_t next_look = 0; clock_.seconds() < deadline;) {
      const std::optional<Readings> checked = checked_sample ? checked_sample() : std::nullopt;
      if (checked) {
        elapsed_ += checked->elapsed;
        count_as_warm_up(1);
      }
      const Readings readings =
          checked ? *checked : warm(std::max(times.size() / 4, kFewestSamples), deadline);
      times.insert(times.end(), readings.seconds.begin(), readings.seconds.end());
      if (elapsed_ < shortest_warm_up_ || times.size() < next_look) continue;
      if (has_settled(times, elapsed_, settings_.precision, sampler_.resolution())) {
        round_.steady = true;
        return;
      }
      next_look = times.size() * 5 / 4;
    }
    cut_short_ = deadline < own_deadline;
  }

  // For a warm-up that ran out of time, with the samples as further evidence.
  std::optional<bool> judge_warm_up() {
    std::vector<double>& times = warm_up_times_;
    times.insert(times.end(), round_.samples.begin(), round_.samples.end());
    if (is_still_moving(times, settings_.precision, sampler_.resolution())) return false;
    if (times.size() < kFewestForSteadiness || elapsed_ < shortest_warm_up_) return std::nullopt;
    return true;
  }

  void sample() {
    const double start = clock_.seconds();
    const double own_deadline = settings_.samples ? allowance_.seconds : start + max_time_;
    const double deadline = std::min(own_deadline, allowance_.seconds);
    const bool automatic_warm_up = settings_.automatic_warm_up();
    while (true) {
      round_.stop = sample_until(deadline);
      if (!has_drifted(round_.samples, settings_.precision, sampler_.resolution())) break;
      if (!automatic_warm_up || settings_.samples || !round_.throttled.empty() ||
          clock_.seconds() > std::midpoint(start, deadline)) {
        round_.steady = false;
        break;
      }
      count_as_warm_up(round_.samples.size());
      warm_up_times_.insert(warm_up_times_.end(), round_.samples.begin(), round_.samples.end());
      round_.samples.clear();
      late_ = 0;
      on_host_.clear();
      clocks_.clear();
      kernels_.clear();
    }
    if (automatic_warm_up && !round_.steady.has_value()) round_.steady = judge_warm_up();
    if (cut_short_) round_.stop = StopReason::time_limit;
  }

  StopReason sample_until(double deadline) {
    std::vector<double>& samples = round_.samples;
    const std::size_t most = settings_.samples ? *settings_.samples : allowance_.samples;
    const bool limited = deadline == allowance_.seconds;
    while (true) {
      const std::size_t wanted = samples.size() < kFewestForPrecision
                                     ? kFewestForPrecision - samples.size()
                                     : samples.size() / 2;
      take_samples(std::min(wanted, most - samples.size()), deadline);
      if (!settings_.samples && is_precise(samples, settings_.precision, sampler_.resolution())) {
        return StopReason::precise;
      }
      if (samples.size() >= most) {
        return settings_.samples ? StopReason::count : StopReason::sample_limit;
      }
      if (clock_.seconds() >= deadline && (limited || samples.size() >= kFewestSamples)) {
        return limited ? StopReason::time_limit : StopReason::max_time;
      }
    }
  }

  // Throttling is looked for before, during and after a burst, and flags all of it.
  void take_samples(std::size_t wanted, double deadline) {
    bool throttled = false;
    const auto look = [&] { throttled = note_throttling(device_.throttle_reasons()) || throttled; };
    look();
    const Readings readings = take(wanted, deadline, [&] {
      if (const auto clock = sampler_.traits().power_bound ? device_.clock_hz() : std::nullopt)
        clocks_.push_back(*clock);
      look();
    });
    look();
    for (const double seconds : readings.seconds) {
      if (throttled) round_.throttled.push_back(static_cast<int>(round_.samples.size()));
      round_.samples.push_back(seconds);
    }
    late_ += readings.late;
    on_host_.insert(on_host_.end(), readings.on_host.begin(), readings.on_host.end());
    add_scaled(kernels_, readings.kernels, 1);
  }

  bool note_throttling(const ThrottleReasons& reasons) {
    if (!reasons) return false;
    std::vector<std::string>& seen =
        throttle_reasons_ ? *throttle_reasons_ : throttle_reasons_.emplace();
    for (const std::string& reason : *reasons) {
      if (std::ranges::count(seen, reason) == 0) seen.push_back(reason);
    }
    return !reasons->empty();
  }

  // Under the load of a burst that is thrown away, since reading sensors can disturb the device.
  void read_telemetry() {
    const auto read = [this] { round_.telemetry = device_.read_telemetry(); };
    if (allowance_.loaded_telemetry && device_.info().is_gpu && wall_per_sample_ < kLongestBurst &&
        clock_.seconds() < allowance_.seconds) {
      sampler_.take(latest_burst_, read);
    } else {
      read();
    }
    note_throttling(round_.telemetry.throttle_reasons);
    round_.telemetry.throttle_reasons = throttle_reasons_;
  }

  Sampler& sampler_;
  DeviceSession& session_;
  Device& device_;
  const MeasureSettings& settings_;
  const Allowance& allowance_;
  double max_time_;
  Stopwatch clock_;
  Round round_;
  double wall_per_sample_ = kLongestBurst;
  double elapsed_ = 0;  // On the device's clock.
  double shortest_warm_up_ = 0;
  std::vector<double> warm_up_times_;
  std::size_t latest_burst_ = 0;
  std::size_t late_ = 0;
  std::vector<double> on_host_;
  std::vector<double> clocks_;
  KernelTotals kernels_;
  bool cut_short_ = false;
  ThrottleReasons throttle_reasons_;
};

}  // namespace

Round sample_round(Sampler& sampler, DeviceSession& session, const MeasureSettings& settings,
                   const Allowance& allowance, std::vector<Note>& warnings,
                   const CheckedSample& checked_sample) {
  return RoundSampling(sampler, session, settings, allowance).run(warnings, checked_sample);
}

}  // namespace gpubench

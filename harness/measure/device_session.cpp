#include "measure/device_session.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "core/statistics.h"
#include "core/stopwatch.h"

namespace gpubench {
namespace {

std::vector<double> overheads(const Readings& readings) {
  std::vector<double> differences(readings.seconds.size());
  std::ranges::transform(readings.enclosing, readings.seconds, differences.begin(), std::minus());
  return differences;
}

}  // namespace

DeviceSession::DeviceSession(std::unique_ptr<Device> device)
    : device_(std::move(device)), stream_(device_->make_stream()) {
  if (device_->info().runs_simt) pause_ = make_pause(*device_, *stream_);
}

const CalibratedTimer& DeviceSession::timer(TimerKind kind) {
  if (!timers_.contains(kind) && !faults_.contains(kind)) {
    try {
      timers_.emplace(kind, calibrate(kind));
    } catch (const TimerFault& fault) {
      faults_.emplace(kind, fault.what());
    }
  }
  if (faults_.contains(kind)) throw TimerFault(faults_.at(kind));
  return timers_.at(kind);
}

StreamBlocker& DeviceSession::blocker(BlockerKind kind) {
  std::unique_ptr<StreamBlocker>& blocker = blockers_[kind];
  if (!blocker) blocker = make_blocker(kind, *device_, *stream_, pause_.get());
  return *blocker;
}

Evictor& DeviceSession::evictor() {
  return evictor_ ? *evictor_ : evictor_.emplace(*device_, *stream_);
}

void DeviceSession::make_room(double bytes) {
  const auto capacity = static_cast<double>(device_->info().memory_bytes);
  if (evictor_ && bytes + static_cast<double>(evictor_->bytes()) > capacity / 2) evictor_.reset();
}

// The best of a few tries, which allows for being preempted.
TimedWait DeviceSession::time_wait(Timer& timer, TimerKind kind, double seconds) {
  constexpr std::size_t kTries = 5;
  if (!pause_ || device_->info().has_clock()) {
    return {.waited = seconds,
            .measured = std::ranges::min(time_waits(timer, kind, seconds, kTries).seconds)};
  }
  // The length of a spin is whatever the host's clock says it was.
  TimedWait best{.waited = 1, .measured = 0};
  for (std::size_t i = 0; i < kTries; ++i) {
    stream_->synchronize();
    const Stopwatch host;
    const Readings readings = time_burst(timer, blocker(BlockerKind::none),
                                         {.work = [&] { pause_->enqueue(seconds / 2); }});
    const TimedWait wait{.waited = host.seconds(), .measured = readings.seconds.front()};
    if (wait.measured / wait.waited >= best.measured / best.waited) best = wait;
  }
  return best;
}

Readings DeviceSession::time_waits(Timer& timer, TimerKind kind, double seconds,
                                   std::size_t count) {
  const auto wait = [&] {
    if (pause_) {
      pause_->enqueue(seconds);
    } else {
      std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    }
  };
  return time_own_work(timer, kind, {.count = count, .work = wait});
}

CalibratedTimer DeviceSession::calibrate(TimerKind kind) {
  constexpr std::size_t kEmptyIntervals = 9;
  std::unique_ptr<Timer> timer = make_timer(kind, *device_, *stream_);
  time_burst(*timer, blocker(BlockerKind::none), {});  // A first launch may wait for the device.
  const Readings empty = time_own_work(*timer, kind, {.count = kEmptyIntervals});
  Calibration calibration{.tick = timer->tick(), .empty = median(empty.seconds)};
  // A profiler works between the two clocks that these compare.
  if (kind == TimerKind::event && device_->info().watched_by.empty()) {
    device_->info().has_clock() ? check_against_stamps(*timer, kind, empty)
                                : check_against_host(*timer, kind);
  }
  // Every reading is checked against the device's clock, but only a long one shows a wrong rate.
  if (constexpr double kLongWait = 2e-3; kind == TimerKind::cupti)
    time_waits(*timer, kind, kLongWait, 1);
  if (calibration.tick == 0) calibration.tick = find_tick_from_readings(*timer, kind);
  return {.timer = std::move(timer), .calibration = calibration};
}

Readings DeviceSession::time_own_work(Timer& timer, TimerKind kind, const Burst& burst) {
  try {
    return time_burst(timer, blocker(choose_blocker(device_->info(), kind, false, 1)), burst);
  } catch (const BlockerExpired&) {
    // The first case will meet the same, and report it.
    return time_burst(timer, blocker(BlockerKind::delay), burst);
  }
}

// The least by which readings of slightly different waits differ, from each other or from zero.
double DeviceSession::find_tick_from_readings(Timer& timer, TimerKind kind) {
  constexpr std::size_t kWaits = 12;
  constexpr double kRounding = 0.5e-9;
  std::uint32_t steps = 1;
  const auto wait = [&] { pause_->enqueue_nap(steps *= 2); };
  const Readings readings = time_own_work(timer, kind, {.count = kWaits, .work = wait});
  double tick = 0;
  double previous = 0;
  for (const double reading : sorted(readings.seconds)) {
    const double gap = reading - std::exchange(previous, reading);
    if (gap > kRounding && (tick == 0 || gap < tick)) tick = gap;
  }
  if (tick == 0) throw TimerFault(fmt::format("the {} timer does not move", name_of(kind)));
  return tick;
}

// Every reading is checked for being too long. Whether they are too short shows only over a long
// interval, where what the stamps add is small; the best of a few allows for being preempted.
void DeviceSession::check_against_stamps(Timer& timer, TimerKind kind, const Readings& empty) {
  constexpr double kWait = 2e-3;
  constexpr std::size_t kTries = 4;
  constexpr double kTolerance = 0.005;
  const Readings waits = time_waits(timer, kind, kWait, kTries);
  const double missing = std::ranges::min(overheads(waits)) - median(overheads(empty));
  if (missing > (kTolerance * kWait) + (2 * waits.enclosing_tick)) {
    throw TimerFault(fmt::format("the {} timer runs {:.0f}% slower than the device's clock",
                                 name_of(kind), 100 * missing / median(waits.enclosing)));
  }
}

// The host also sees the launch and its own waking, which a longer wait makes less of.
void DeviceSession::check_against_host(Timer& timer, TimerKind kind) {
  constexpr double kTolerance = 0.05;
  double missing = 1;
  for (const double seconds : {2e-3, 20e-3, 200e-3}) {
    const TimedWait wait = time_wait(timer, kind, seconds);
    missing = 1 - (wait.measured / wait.waited);
    if (missing <= kTolerance) return;
  }
  throw TimerFault(fmt::format("the {} timer runs {:.0f}% slower than the host's clock",
                               name_of(kind), 100 * missing));
}

}  // namespace gpubench

// The clocks that can time work on a stream.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

#include "device/device.h"
#include "measure/stream_blocker.h"

namespace gpubench {

// The most intervals that a timer holds before it must be read.
inline constexpr std::size_t kTimerSlots = 64;

inline constexpr const char* kStampKernel = "measure_stamp";

// A timer gave a reading that cannot be true.
class TimerFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Readings {
  std::vector<double> seconds;  // Finite and not negative, but zero if below the timer's tick.
  // A second clock's reading of an interval that encloses each one, where there is such a clock.
  std::vector<double> enclosing;
  double enclosing_tick = 0;
  double elapsed = 0;           // On the device's clock, from the first start to the last stop.
  std::size_t late = 0;         // Intervals that the blocker may not have held.
  std::vector<double> on_host;  // What queueing took for some of them, if the burst asked.
  KernelTotals kernels;         // Of them all, from a tracer.
};

class Timer {
 public:
  virtual ~Timer() = default;
  virtual void start(std::size_t slot) = 0;
  virtual void stop(std::size_t slot) = 0;
  // Waits for the first `count` slots. Throws TimerFault.
  virtual Readings read(std::size_t count) = 0;
  // The clock's smallest step, if it can be watched directly; otherwise zero.
  [[nodiscard]] virtual double tick() const { return 0; }
  // Only a tracer sees them in the first place.
  virtual void ignore_other_streams(bool /*ignores*/) {}
};

std::unique_ptr<Timer> make_timer(TimerKind kind, Device& device, Stream& stream);

struct Burst {
  std::size_t count = 1;         // At most kTimerSlots.
  std::function<void()> before;  // Untimed, ahead of each interval.
  std::function<void()> work;
  std::function<void()> after;      // Untimed, and still behind the blocker.
  std::function<void()> meanwhile;  // Once all are queued, and before they are waited for.
  bool times_host = false;
};

// Times `work` that many times, each behind the blocker. Throws TimerFault and BlockerExpired.
Readings time_burst(Timer& timer, StreamBlocker& blocker, const Burst& burst);

}  // namespace gpubench

#include "measure/timer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "core/heartbeat.h"
#include "core/stopwatch.h"
#include "measure/kernel_args.h"
#include "measure/trace_timer.h"

namespace gpubench {
namespace {

double checked(double seconds, TimerKind timer) {
  constexpr double kWeek = 7 * 24 * 3600;  // The longest time-out.
  if (seconds >= 0 && seconds < kWeek) return seconds;
  throw TimerFault(fmt::format("the {} timer gave {} time", name_of(timer),
                               seconds < 0 ? "a negative" : "an impossible"));
}

class HostTimer final : public Timer {
 public:
  explicit HostTimer(Stream& stream) : stream_(stream) {}

  void start(std::size_t slot) override { mark(starts_.at(slot)); }
  void stop(std::size_t slot) override { mark(stops_.at(slot)); }

  Readings read(std::size_t count) override {
    Readings readings{.elapsed = Seconds(stops_.at(count - 1) - starts_.front()).count()};
    for (std::size_t i = 0; i < count; ++i) {
      readings.seconds.push_back(
          checked(Seconds(stops_.at(i) - starts_.at(i)).count(), TimerKind::host));
    }
    return readings;
  }

  [[nodiscard]] double tick() const override {
    constexpr int kSteps = 16;
    Clock::duration smallest = Clock::duration::max();
    for (int step = 0; step < kSteps; ++step) {
      const Clock::time_point before = Clock::now();
      Clock::time_point now = before;
      while (now == before) now = Clock::now();
      smallest = std::min(smallest, now - before);
    }
    return Seconds(smallest).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  void mark(Clock::time_point& moment) {
    stream_.synchronize();
    moment = Clock::now();
  }

  Stream& stream_;
  std::array<Clock::time_point, kTimerSlots> starts_;
  std::array<Clock::time_point, kTimerSlots> stops_;
};

// One-thread kernels store the device's clock.
class StampTimer final : public Timer {
 public:
  StampTimer(Device& device, Stream& stream)
      : stream_(stream),
        ticks_per_s_(device.info().clock_ticks_per_s),
        kernel_(device.load<StampArgs>(clock_image(), kStampKernel)),
        stamps_(device.allocate(Memory::device, 2 * kTimerSlots * sizeof(std::uint64_t))) {
    stream.launch(device.load<StampArgs>(clock_image(), "measure_tick"), {},
                  {stamps_.on<std::uint64_t>(stream)});
    tick_ = static_cast<double>(fetch(1).front()) / ticks_per_s_;
    if (tick_ == 0) throw TimerFault("the device's clock does not move");
  }

  void start(std::size_t slot) override { stamp(2 * slot); }
  void stop(std::size_t slot) override { stamp((2 * slot) + 1); }

  Readings read(std::size_t count) override {
    const std::vector<std::uint64_t> stamps = fetch(2 * count);
    Readings readings{.elapsed = between(stamps.front(), stamps.back())};
    for (std::size_t i = 0; i < count; ++i) {
      readings.seconds.push_back(between(stamps[2 * i], stamps[(2 * i) + 1]));
    }
    return readings;
  }

  [[nodiscard]] double tick() const override { return tick_; }

 private:
  [[nodiscard]] double between(std::uint64_t start, std::uint64_t stop) const {
    return checked(static_cast<double>(static_cast<std::int64_t>(stop - start)) / ticks_per_s_,
                   TimerKind::globaltimer);
  }

  void stamp(std::size_t index) {
    stream_.launch(kernel_, {}, {stamps_.on<std::uint64_t>(stream_) + index});
  }

  std::vector<std::uint64_t> fetch(std::size_t count) {
    std::vector<std::uint64_t> stamps(count);
    stream_.read(std::as_writable_bytes(std::span(stamps)), stamps_);
    return stamps;
  }

  Stream& stream_;
  double ticks_per_s_;
  Kernel<StampArgs> kernel_;
  Buffer stamps_;
  double tick_ = 0;
};

// The two events of each slot.
class EventPairs {
 public:
  explicit EventPairs(Stream& stream) {
    for (std::size_t i = 0; i < kTimerSlots; ++i) {
      starts_.push_back(stream.make_event());
      stops_.push_back(stream.make_event());
    }
  }

  void start(std::size_t slot) { starts_[slot]->record(); }
  void stop(std::size_t slot) { stops_[slot]->record(); }
  // From the start of one slot to the stop of another.
  [[nodiscard]] double seconds(std::size_t first, std::size_t last) const {
    return checked(stops_[last]->seconds_since(*starts_[first]), TimerKind::event);
  }

 private:
  std::vector<std::unique_ptr<Event>> starts_;
  std::vector<std::unique_ptr<Event>> stops_;
};

void check_within(double event_seconds, double limit, const char* whose) {
  constexpr double kNominalEventTick = 1e-6;
  constexpr double kClockRateError = 1.001;
  if (event_seconds <= (limit * kClockRateError) + kNominalEventTick) return;
  throw TimerFault(fmt::format("the event timer gave a longer time than {} clock allows", whose));
}

// Each pair of events lies between two stamps, which bound what it may report.
class EventTimer final : public Timer {
 public:
  EventTimer(Device& device, Stream& stream) : witness_(device, stream), events_(stream) {}

  void start(std::size_t slot) override {
    witness_.start(slot);
    events_.start(slot);
  }

  void stop(std::size_t slot) override {
    events_.stop(slot);
    witness_.stop(slot);
  }

  Readings read(std::size_t count) override {
    Readings readings = witness_.read(count);
    readings.enclosing = readings.seconds;
    readings.enclosing_tick = witness_.tick();
    for (std::size_t i = 0; i < count; ++i) {
      readings.seconds[i] = events_.seconds(i, i);
      check_within(readings.seconds[i], readings.enclosing[i] + (2 * witness_.tick()),
                   "the device's");
    }
    return readings;
  }

 private:
  StampTimer witness_;
  EventPairs events_;
};

// Where kernels can read no clock, the host's bounds a whole burst.
class UnstampedEventTimer final : public Timer {
 public:
  explicit UnstampedEventTimer(Stream& stream) : stream_(stream), events_(stream) {}

  void start(std::size_t slot) override {
    if (slot == 0) witness_ = {};
    events_.start(slot);
  }

  void stop(std::size_t slot) override { events_.stop(slot); }

  Readings read(std::size_t count) override {
    stream_.synchronize();
    const double limit = witness_.seconds();
    Readings readings{.elapsed = events_.seconds(0, count - 1)};
    double total = 0;
    for (std::size_t i = 0; i < count; ++i) {
      total += readings.seconds.emplace_back(events_.seconds(i, i));
    }
    check_within(std::max(total, readings.elapsed), limit, "the host's");
    return readings;
  }

 private:
  Stream& stream_;
  Stopwatch witness_;
  EventPairs events_;
};

}  // namespace

std::unique_ptr<Timer> make_timer(TimerKind kind, Device& device, Stream& stream) {
  if (kind == TimerKind::event) {
    if (device.info().has_clock()) return std::make_unique<EventTimer>(device, stream);
    return std::make_unique<UnstampedEventTimer>(stream);
  }
  if (kind == TimerKind::globaltimer) return std::make_unique<StampTimer>(device, stream);
  if (kind == TimerKind::cupti)
    return make_trace_timer(device, std::make_unique<StampTimer>(device, stream));
  return std::make_unique<HostTimer>(stream);
}

Readings time_burst(Timer& timer, StreamBlocker& blocker, const Burst& burst) {
  // Later calls might have to wait for room in the driver's queue.
  constexpr std::size_t kMostOnHost = 4;
  std::size_t late = 0;
  std::vector<double> on_host;
  for (std::size_t slot = 0; slot < burst.count; ++slot) {
    heartbeat();
    if (burst.before) burst.before();
    blocker.close();
    std::optional<double> queueing;
    try {
      timer.start(slot);
      if (burst.times_host && slot < kMostOnHost) {
        const Stopwatch clock;
        burst.work();
        queueing = clock.seconds();
      } else if (burst.work) {
        burst.work();
      }
      timer.stop(slot);
      if (burst.after) burst.after();
    } catch (...) {
      blocker.open();  // Destructors are about to wait for the stream.
      throw;
    }
    // A call that outlasts the blocker may have been waiting for it.
    if (!blocker.open()) {
      ++late;
    } else if (queueing) {
      on_host.push_back(*queueing);
    }
  }
  if (burst.meanwhile) burst.meanwhile();
  Readings readings = timer.read(burst.count);
  blocker.check();
  readings.late = late;
  readings.on_host = std::move(on_host);
  return readings;
}

}  // namespace gpubench

// One open device with its instruments, which every case in a process shares.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "measure/evictor.h"
#include "measure/timer.h"

namespace gpubench {

struct CalibratedTimer {
  std::unique_ptr<Timer> timer;
  Calibration calibration;
};

struct TimedWait {
  double waited = 0;
  double measured = 0;
};

class DeviceSession {
 public:
  // Throws CaseFailure if the device cannot run our kernels.
  explicit DeviceSession(std::unique_ptr<Device> device);

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] Stream& stream() const { return *stream_; }

  // Calibrated and cross-checked on first use. Throws TimerFault, each time, if it is not sound.
  const CalibratedTimer& timer(TimerKind kind);
  StreamBlocker& blocker(BlockerKind kind);
  Evictor& evictor();
  // Gives back the evictor's memory, if a case of that size might need it.
  void make_room(double bytes);
  // True for the first warm-up since the device was opened.
  bool leave_idle() { return std::exchange(idle_, false); }

  // A wait of about that length, as a timer sees it and as another clock does.
  TimedWait time_wait(Timer& timer, TimerKind kind, double seconds);

 private:
  CalibratedTimer calibrate(TimerKind kind);
  Readings time_waits(Timer& timer, TimerKind kind, double seconds, std::size_t count);
  Readings time_own_work(Timer& timer, TimerKind kind, const Burst& burst);
  double find_tick_from_readings(Timer& timer, TimerKind kind);
  void check_against_stamps(Timer& timer, TimerKind kind, const Readings& empty);
  void check_against_host(Timer& timer, TimerKind kind);

  std::unique_ptr<Device> device_;
  std::shared_ptr<Stream> stream_;
  std::unique_ptr<Pause> pause_;
  std::map<BlockerKind, std::unique_ptr<StreamBlocker>> blockers_;
  std::map<TimerKind, CalibratedTimer> timers_;
  std::map<TimerKind, std::string> faults_;
  std::optional<Evictor> evictor_;
  bool idle_ = true;
};

}  // namespace gpubench

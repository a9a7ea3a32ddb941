#include "measure/stream_use.h"

#include <chrono>
#include <thread>

#include "core/heartbeat.h"
#include "core/statistics.h"

namespace gpubench {
namespace {

// From an idle device, so with what the host does or waits for. A busy host can only lengthen a
// call, so one that is quick enough settles it.
bool every_call_exceeds(DeviceSession& session, Trial& trial, TimerKind kind, double seconds) try {
  constexpr int kTries = 64;
  Timer& timer = *session.timer(kind).timer;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    heartbeat();
    trial.reset();
    session.stream().synchronize();
    timer.start(0);
    session.stream().synchronize();
    trial.launch();
    timer.stop(0);
    if (timer.read(1).seconds.front() <= seconds) return false;
  }
  return true;
} catch (const TimerFault&) {
  return false;
}

// Work that does not wait for the stream runs while the blocker holds it, before the timer starts.
bool starts_too_early(DeviceSession& session, VariedTrial& trial, const Method& method) try {
  Timer& timer = *session.timer(method.timer).timer;
  // Such work takes a moment to start, and would be right if the blocker opened meanwhile.
  const auto linger = [] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); };
  return !trial.is_right_on_late_inputs([&](const std::function<void()>& work) {
    time_burst(timer, session.blocker(method.gate), {.work = work, .after = linger});
  });
} catch (const TimerFault&) {
  return false;
} catch (const BlockerExpired&) {
  return false;
}

}  // namespace

std::optional<Note> find_unwatched_work(DeviceSession& session, VariedTrial& trial,
                                        const Traits& traits, const Round& round) {
  constexpr double kAsGoodAsEmpty = 1.25;
  constexpr double kSubmitting = 100e-6;
  const Method& method = round.method;
  const double seconds = median(round.samples);
  if (seconds * method.launches_per_sample <= kAsGoodAsEmpty * round.calibration.empty) {
    return Note{kStrayWorkCode,
                "the timer saw next to nothing on the stream that the function was given, so this "
                "is not the time of its work"};
  }
  if (method.gate == BlockerKind::none) return std::nullopt;
  if (!traits.slow_to_call &&
      every_call_exceeds(session, trial, method.timer, (3 * seconds) + kSubmitting)) {
    return Note{kStrayWorkCode,
                "a call takes far longer than its work on the stream, so it works on the host or "
                "waits for another stream, which this time leaves out; 'blocks_host: true' "
                "includes it"};
  }
  if (starts_too_early(session, trial, method)) {
    return Note{kStrayWorkCode,
                "the function reads its inputs without waiting for the stream that it is given, so "
                "that work is done before the timer starts; make other streams wait for it, or use "
                "'timer: cupti'"};
  }
  return std::nullopt;
}

}  // namespace gpubench

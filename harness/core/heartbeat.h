// Tells slow work from hung work. Loops that may run for seconds call heartbeat() as they go; a
// thread that beat on its own would go on beating through a hang.
#pragma once

#include <functional>

namespace gpubench {

// Cheap, and does nothing on any thread but the listener's.
void heartbeat();

// So many times the usual silence is allowed during a LongStep.
inline constexpr int kLongStepFactor = 20;

// While it lives, the thread is in others' code that may compile for minutes and cannot beat.
class LongStep {
 public:
  LongStep();
  LongStep(const LongStep&) = delete;
  LongStep& operator=(const LongStep&) = delete;
  ~LongStep();
};

// While it lives, passes on this thread's heartbeats, at most one in each `interval` seconds. A
// long step ends with a heartbeat.
class HeartbeatListener {
 public:
  HeartbeatListener(double interval, std::function<void()> listener,
                    std::function<void()> on_long_step = {});
  HeartbeatListener(const HeartbeatListener&) = delete;
  HeartbeatListener& operator=(const HeartbeatListener&) = delete;
  ~HeartbeatListener();
};

}  // namespace gpubench

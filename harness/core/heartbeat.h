// Tells slow work from hung work. Loops that may run for seconds call heartbeat() as they go; a
// thread that beat on its own would go on beating through a hang.
#pragma once

#include <functional>

namespace gpubench {

// Cheap, and does nothing on any thread but the listener's.
void heartbeat();

// While it lives, passes on this thread's heartbeats, at most one in each `interval` seconds.
class HeartbeatListener {
 public:
  HeartbeatListener(double interval, std::function<void()> listener);
  HeartbeatListener(const HeartbeatListener&) = delete;
  HeartbeatListener& operator=(const HeartbeatListener&) = delete;
  ~HeartbeatListener();
};

}  // namespace gpubench

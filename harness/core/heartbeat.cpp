#include "core/heartbeat.h"

#include <utility>

#include "core/stopwatch.h"

namespace gpubench {
namespace {

struct Pulse {
  std::function<void()> listener;
  std::function<void()> on_long_step;
  double interval = 0;
  Stopwatch since_last;
};

Pulse& pulse() {
  thread_local Pulse of_this_thread;
  return of_this_thread;
}

}  // namespace

void heartbeat() {
  Pulse& current = pulse();
  if (!current.listener || current.since_last.seconds() < current.interval) return;
  current.since_last = {};
  current.listener();
}

LongStep::LongStep() {
  if (pulse().on_long_step) pulse().on_long_step();
}

LongStep::~LongStep() {
  if (pulse().on_long_step) pulse().listener();
}

HeartbeatListener::HeartbeatListener(double interval, std::function<void()> listener,
                                     std::function<void()> on_long_step) {
  pulse() = {.listener = std::move(listener),
             .on_long_step = std::move(on_long_step),
             .interval = interval};
}

HeartbeatListener::~HeartbeatListener() { pulse() = {}; }

}  // namespace gpubench

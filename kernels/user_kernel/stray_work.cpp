#include "kernels/user_kernel/stray_work.h"

#include "core/heartbeat.h"
#include "core/sign_test.h"
#include "core/stopwatch.h"

namespace gpubench::user_kernel {

bool keeps_device_busy(Device& device, Stream& stream, const std::function<void()>& reset,
                       const std::function<void()>& call) {
  const bool by_events = device.info().has_events && !device.info().confidential;
  const std::unique_ptr<Event> done = stream.make_event();
  const std::unique_ptr<Event> all_done = stream.make_event();
  const auto wait = [&](bool with_call) {
    heartbeat();
    reset();
    device.synchronize();
    if (with_call) call();
    stream.synchronize();  // A host may be slow to wake from a long wait, which must not count.
    done->record();
    stream.synchronize();
    const Stopwatch clock;
    device.synchronize();
    const double on_host = clock.seconds();
    all_done->record();
    stream.synchronize();
    return by_events ? all_done->seconds_since(*done) : on_host;
  };
  return takes_longer(wait, {.factor = 2, .seconds = 10e-6});
}

}  // namespace gpubench::user_kernel

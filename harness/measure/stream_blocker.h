// Holds a stream back while a sample is queued, so that the cost of submitting it is not timed.
//
// Behind a closed blocker the host must not wait for the device: no synchronizing, no first use of
// a kernel, and no more work than the driver's queue holds. Every blocker gives up in the end.
#pragma once

#include <memory>
#include <stdexcept>

#include "device/device.h"
#include "measure/pause.h"
#include "model/round.h"

namespace gpubench {

// Well below the thousand or so that drivers are known to queue.
inline constexpr std::int64_t kMostBlockedOperations = 256;

class BlockerExpired : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class StreamBlocker {
 public:
  virtual ~StreamBlocker() = default;
  virtual void close() = 0;
  // False if the stream may have gone ahead already.
  virtual bool open() noexcept = 0;
  // Once the stream is idle: throws BlockerExpired if a blocker had to give up.
  virtual void check() {}
};

// Only the delay blocker needs `pause`.
std::unique_ptr<StreamBlocker> make_blocker(BlockerKind kind, Device& device, Stream& stream,
                                            Pause* pause);

// The surest blocker that cannot deadlock, for a sample of that many kernels and copies.
BlockerKind choose_blocker(const DeviceInfo& device, TimerKind timer, bool blocks_host,
                           std::int64_t operations);

}  // namespace gpubench

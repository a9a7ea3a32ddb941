// Keeps a stream busy for a while, with a kernel of one thread.
#pragma once

#include <cstdint>
#include <memory>

#include "device/device.h"

namespace gpubench {

class Pause {
 public:
  virtual ~Pause() = default;
  // By the device's clock. Without one, it is a count of instructions, and up to a few times
  // longer.
  virtual void enqueue(double seconds) = 0;
  // Too short for a clock to measure out, and longer with every step.
  virtual void enqueue_nap(std::uint32_t steps) = 0;
};

// Needs DeviceInfo::runs_simt. Runs a kernel, and throws CaseFailure if the device cannot.
std::unique_ptr<Pause> make_pause(Device& device, Stream& stream);

}  // namespace gpubench

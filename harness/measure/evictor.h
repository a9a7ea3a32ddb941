// Makes caches cold by reading a buffer larger than they are. Writing one, as other tools do, would
// leave dirty lines, and the sample would pay for writing them back.
#pragma once

#include <cstdint>

#include "device/device.h"
#include "measure/kernel_args.h"

namespace gpubench {

class Evictor {
 public:
  // Takes twice the caches' size, since they are not strictly LRU, or once if memory is short.
  Evictor(Device& device, Stream& stream);

  void evict();
  [[nodiscard]] std::int64_t bytes() const { return static_cast<std::int64_t>(buffer_.size()); }

 private:
  const DeviceInfo& info_;
  Stream& stream_;
  Buffer buffer_;
  Kernel<SweepArgs> kernel_;
};

}  // namespace gpubench

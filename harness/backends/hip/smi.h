// An AMD device's sensors, from an SMI library and from Linux.
#pragma once

#include <memory>
#include <string>

#include "backends/hip/smi_card.h"
#include "backends/hip/throttling.h"
#include "model/device_info.h"

namespace gpubench::hip {

class SmiDevice {
 public:
  explicit SmiDevice(const DeviceInfo& device);

  ThrottleReasons throttle_reasons();
  // To be called while this process has a queue on the device.
  Telemetry read();

 private:
  std::string pci_address_;
  std::string arch_;
  std::unique_ptr<SmiCard> card_;  // Null without a library.
  ThrottleWatch throttling_;
};

}  // namespace gpubench::hip

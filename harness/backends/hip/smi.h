// An AMD device's sensors, from Linux and from AMD SMI or ROCm SMI, which it replaces. Both
// libraries are optional, and are only ever read: no setting is changed.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "backends/hip/throttling.h"
#include "model/device_info.h"
#include "model/work.h"

namespace gpubench::hip {

struct PowerReadings {
  std::optional<double> watts;
  std::optional<double> limit_w;
  std::optional<double> default_limit_w;
};

// One card, through either library.
class SmiCard {
 public:
  virtual ~SmiCard() = default;

  [[nodiscard]] virtual GpuMetrics metrics() const = 0;
  [[nodiscard]] virtual PowerReadings power() const = 0;
  [[nodiscard]] virtual std::optional<double> energy_joules() const = 0;
  [[nodiscard]] virtual std::optional<double> temperature_c(smi::Sensor sensor,
                                                            int metric) const = 0;
  // To be called while this process has a queue on the card.
  [[nodiscard]] virtual std::optional<int> other_processes() const = 0;
};

class SmiDevice {
 public:
  explicit SmiDevice(const DeviceInfo& device);

  ThrottleReasons throttle_reasons();
  [[nodiscard]] std::optional<double> clock_hz() const {
    return card_ ? card_->metrics().clock_hz : std::nullopt;
  }
  [[nodiscard]] std::optional<double> energy_joules() const {
    return card_ ? card_->energy_joules() : std::nullopt;
  }
  // Both libraries would only read Linux's files.
  static Counters error_counts() { return {}; }
  // To be called while this process has a queue on the device.
  Telemetry read();

 private:
  std::string pci_address_;
  std::string arch_;
  std::unique_ptr<SmiCard> card_;  // Null without a library.
  ThrottleWatch throttling_;
};

}  // namespace gpubench::hip

// NVIDIA's management library, which is optional. It is only ever read: no setting is changed.
#pragma once

#include <optional>
#include <string>

#include "model/device_info.h"
#include "model/work.h"

namespace gpubench::cuda {

// Empty without the library.
std::string nvml_driver_version();
// False if the library is absent, or cannot say.
bool nvml_confidential_computing();
// Those that CUDA_VISIBLE_DEVICES hides too. Zero without the library.
int nvml_gpu_count();

class NvmlDevice {
 public:
  // By PCI address, since NVML numbers devices differently and ignores CUDA_VISIBLE_DEVICES.
  explicit NvmlDevice(const DeviceInfo& device);

  [[nodiscard]] bool mig_enabled() const;
  [[nodiscard]] std::string serial() const;
  [[nodiscard]] std::string firmware() const;
  [[nodiscard]] std::optional<double> max_clock_hz() const;
  [[nodiscard]] ThrottleReasons throttle_reasons() const;
  [[nodiscard]] std::optional<double> clock_hz() const;
  [[nodiscard]] std::optional<double> energy_joules() const;
  [[nodiscard]] Counters error_counts() const;
  // To be called while this process has a context on the device.
  [[nodiscard]] Telemetry read() const;

 private:
  [[nodiscard]] std::optional<int> find_hidden_peer_width() const;
  // Above its rated clock, with all of its power: whatever stops it there is no fault.
  [[nodiscard]] bool is_boosting_freely() const;

  void* handle_ = nullptr;
  double rated_clock_hz_;
  bool over_pcie_ = true;
  std::optional<int> peer_width_;
};

}  // namespace gpubench::cuda

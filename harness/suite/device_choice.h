// The meaning of --device.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/device_info.h"

namespace gpubench {

class DeviceChoice {
 public:
  // Empty text is the default: the first GPU, or the CPU where there is none. `warp_size` is for
  // every chosen device that has warps. Throws InputError.
  explicit DeviceChoice(std::string_view list, std::optional<int> warp_size = std::nullopt);

  [[nodiscard]] bool is_default() const { return selectors_.empty(); }
  // Those that must be asked for their devices. No other driver is loaded, so none can interfere.
  [[nodiscard]] BackendNames backends() const;
  // Throws CouldNotTell if one is absent. A broken driver or a mask is never a reason to take
  // the CPU.
  [[nodiscard]] std::vector<DeviceInfo> select(const Machine& machine) const;
  // As `select`, but the default is every GPU that works, and the CPU.
  [[nodiscard]] std::vector<DeviceInfo> select_or_all(const Machine& machine) const;

 private:
  struct Selector {
    std::string kind;
    std::optional<std::size_t> index;
    bool wants_cpu = false;  // sycl:cpu.
  };

  static Selector parse(const std::string& text);
  static std::vector<DeviceInfo> devices_matching(const Selector& selector, const Machine& machine);
  [[nodiscard]] std::vector<DeviceInfo> with_warp_size(std::vector<DeviceInfo> devices) const;

  std::vector<Selector> selectors_;
  std::optional<int> warp_size_;
};

std::vector<DeviceInfo> gpus_of(const Machine& machine);
// Throws CouldNotTell if the machine has GPUs, and variables leave none of them.
void refuse_if_all_masked(const Machine& machine);
// What each GPU back end found, for a message.
std::string describe_gpus(const Machine& machine);

}  // namespace gpubench

// The meaning of --device.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/device_info.h"

namespace gpubench {

class DeviceChoice {
 public:
  // Empty text is the default: the first GPU, or the CPU where there is none. Throws InputError.
  explicit DeviceChoice(std::string_view list);

  [[nodiscard]] bool is_default() const { return wishes_.empty(); }
  [[nodiscard]] bool cpu_only() const;
  // Throws CouldNotTell if one is absent. A broken driver is never a reason to take the CPU.
  [[nodiscard]] std::vector<DeviceInfo> select(const Machine& machine) const;

 private:
  struct Wish {
    std::string kind;
    std::optional<std::size_t> index;
  };
  std::vector<Wish> wishes_;
};

std::vector<DeviceInfo> gpus_of(const Machine& machine);
// What each GPU back end found, for a message.
std::string describe_gpus(const Machine& machine);

}  // namespace gpubench

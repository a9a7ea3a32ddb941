#include "backends/opening.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <vector>

#include "device/visibility_masks.h"

namespace gpubench {

std::string gpu_uuid_text(const std::array<unsigned char, 16>& bytes) {
  if (bytes == std::array<unsigned char, 16>{}) return "";
  std::string text = fmt::format("{:02x}", fmt::join(bytes, ""));
  for (const std::size_t dash : {20, 16, 12, 8}) text.insert(dash, "-");
  return "GPU-" + text;
}

std::string describe_masks(std::string_view backend) {
  std::vector<std::string> settings;
  for (const VisibilityMask& mask : kVisibilityMasks) {
    const char* const set = std::getenv(mask.variable);
    if (mask.backend != backend || set == nullptr) continue;
    const std::string_view value = set;
    if (mask.is_for_container && !value.empty() && value != "void" && value != "none") continue;
    settings.push_back(fmt::format("{}={}", mask.variable, in_quotes(value)));
  }
  return fmt::to_string(fmt::join(settings, " and then "));
}

BackendReport masked_backend(std::string name, const std::string& masks) {
  return {.name = std::move(name),
          .state = BackendState::masked,
          .detail = "every GPU of this machine is hidden by " + masks};
}

void note_what_is_unknown(DeviceInfo& device) {
  const auto known = [&](bool is_known, std::string_view what) {
    if (!is_known) device.notices.push_back(fmt::format("its {} could not be read", what));
    return is_known;
  };
  known(!device.arch.empty(), "architecture");
  if (!known(device.warp_size > 0, "warp size")) device.warp_size = kDefaultWarpSize;
  if (!known(device.processors > 0, "multiprocessor count")) device.processors = 1;
  known(device.cache_bytes > 0, "cache size");
  known(device.memory_bytes > 0, "memory size");
}

void check_still_listed(const DeviceInfo& planned, const BackendReport& now) {
  if (now.devices.empty()) throw CaseFailure(Failure::device_unusable, now.detail);
  if (planned.index < std::ssize(now.devices)) {
    // Not every card has a UUID.
    const DeviceInfo& found = now.devices[planned.index];
    if (found.uuid == planned.uuid && found.pci_address == planned.pci_address) return;
  }
  throw CaseFailure(Failure::device_unusable, (planned.uuid.empty() ? planned.name : planned.uuid) +
                                                  " is no longer " + planned.id);
}

CaseFailure no_kernels_for(const DeviceInfo& device, const std::string& why) {
  return {Failure::device_unusable,
          fmt::format("{} ({}) can load none of this build's kernels: {}", device.name,
                      device.arch.empty() ? "of an unknown architecture" : device.arch, why)};
}

}  // namespace gpubench

#include "backends/pci.h"

#include <algorithm>
#include <array>
#include <sstream>

#include "core/files.h"
#include "core/text.h"

namespace gpubench {

namespace fs = std::filesystem;

constexpr const char* kPciDevices = "sys/bus/pci/devices";

std::vector<PciGpu> find_pci_gpus(std::string_view vendor_id, const fs::path& root) {
  std::vector<PciGpu> gpus;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(root / kPciDevices, error)) {
    const std::string address = entry.path().filename();
    const std::string kind = pci_fact(address, "class", root);
    if (pci_fact(address, "vendor", root) == vendor_id &&
        (kind.starts_with("0x03") || kind.starts_with("0x12"))) {
      gpus.push_back({address, fs::read_symlink(entry.path() / "driver", error).filename()});
    }
  }
  return gpus;
}

fs::path pci_folder(const std::string& address, const fs::path& root) {
  return root / kPciDevices / to_lower(address);
}

std::string pci_fact(const std::string& address, const char* file, const fs::path& root) {
  return read_line(pci_folder(address, root) / file).value_or("");
}

void find_nearest_processors(DeviceInfo& device, const std::filesystem::path& root) {
  device.local_cpus = pci_fact(device.pci_address, "local_cpulist", root);
  // Linux says -1 too, where the firmware does not know.
  const int node = leading_number(pci_fact(device.pci_address, "numa_node", root), -1);
  if (node >= 0) device.numa_node = node;
}

std::string pci_parent(const std::string& address, const fs::path& root) {
  std::error_code error;
  const std::string parent =
      fs::canonical(pci_folder(address, root), error).parent_path().filename();
  return pci_fact(parent, "vendor", root).empty() ? "" : parent;
}

PcieLink read_pcie_link(const std::string& address, const fs::path& root) {
  // A speed reads "16.0 GT/s PCIe", or "Unknown".
  const auto number = [&](const std::string& end, const char* file) {
    return leading_number(pci_fact(end, file, root), 0.0);
  };
  const std::string slot = pci_parent(address, root);
  const auto most = [&](const char* file) {
    return std::min(number(address, file), number(slot, file));
  };
  return {.generation = pcie_generation(number(address, "current_link_speed")),
          .width = pcie_width(static_cast<int>(number(address, "current_link_width"))),
          .max_generation = pcie_generation(most("max_link_speed")),
          .max_width = pcie_width(static_cast<int>(most("max_link_width")))};
}

std::optional<int> pcie_generation(double gigatransfers_per_s) {
  constexpr std::array kSpeeds{2.5, 5.0, 8.0, 16.0, 32.0, 64.0};
  const auto* found = std::ranges::find(kSpeeds, gigatransfers_per_s);
  if (found == kSpeeds.end()) return std::nullopt;
  return static_cast<int>(found - kSpeeds.begin()) + 1;
}

std::optional<int> pcie_width(int lanes) {
  constexpr int kWidest = 32;
  return lanes > 0 && lanes <= kWidest ? std::optional(lanes) : std::nullopt;
}

std::optional<std::uint64_t> pack_pci_address(const std::string& address) {
  std::uint64_t domain = 0;
  std::uint64_t bus = 0;
  std::uint64_t device = 0;
  std::uint64_t function = 0;
  char separator = 0;
  std::istringstream in(address);
  in >> std::hex >> domain >> separator >> bus >> separator >> device >> separator >> function;
  if (!in) return std::nullopt;
  return (domain << 32U) | (bus << 8U) | (device << 3U) | function;
}

}  // namespace gpubench

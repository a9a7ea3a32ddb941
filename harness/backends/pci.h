// What Linux knows of a card, by an address such as "0000:3b:00.0".
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model/device_info.h"

namespace gpubench {

struct PciGpu {
  std::string address;
  std::string driver;  // The kernel's; empty if none has claimed it.
};

struct PcieLink {
  std::optional<int> generation;
  std::optional<int> width;
  std::optional<int> max_generation;
  std::optional<int> max_width;
};

// A maker's display controllers and accelerators. `root` is the folder that holds sys/ and dev/.
std::vector<PciGpu> find_pci_gpus(std::string_view vendor_id,
                                  const std::filesystem::path& root = "/");
std::filesystem::path pci_folder(const std::string& address, const std::filesystem::path& root);
// One of the card's files. Empty if it is not known.
std::string pci_fact(const std::string& address, const char* file,
                     const std::filesystem::path& root = "/");
// Fills in `local_cpus` and `numa_node`, from `pci_address`.
void find_nearest_processors(DeviceInfo& device, const std::filesystem::path& root = "/");

// The address of the bridge that a device is behind. Empty if there is none.
std::string pci_parent(const std::string& address, const std::filesystem::path& root = "/");
// The link from a card or a switch towards the host. Its limits are those of both ends together.
PcieLink read_pcie_link(const std::string& address, const std::filesystem::path& root = "/");
// Absent for a figure that no link has, such as Linux's 255 for a width that it does not know.
std::optional<int> pcie_generation(double gigatransfers_per_s);
std::optional<int> pcie_width(int lanes);

// The domain in the upper 32 bits, and the bus, device and function in the lowest 16, as AMD's
// driver and libraries write an address.
std::optional<std::uint64_t> pack_pci_address(const std::string& address);

}  // namespace gpubench

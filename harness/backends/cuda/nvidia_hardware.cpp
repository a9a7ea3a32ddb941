#include "backends/cuda/nvidia_hardware.h"

#include "backends/pci.h"

namespace gpubench::cuda {

namespace fs = std::filesystem;

bool is_nvidia_pci_device(const std::string& address, const fs::path& root) {
  return pci_fact(address, "vendor", root) == "0x10de";
}

std::optional<std::string> find_gpu_without_driver(const fs::path& root) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(pci_devices(root), error)) {
    const std::string address = entry.path().filename();
    const bool is_display = pci_fact(address, "class", root).starts_with("0x03");
    if (!is_display || !is_nvidia_pci_device(address, root)) continue;
    const fs::path owner = fs::read_symlink(entry.path() / "driver", error).filename();
    if (owner.empty() || owner == "nouveau") {
      return "the NVIDIA GPU at PCI " + address + " has no NVIDIA kernel driver loaded";
    }
  }
  return std::nullopt;
}

}  // namespace gpubench::cuda

#include "backends/cuda/nvidia_hardware.h"

#include "core/files.h"
#include "core/text.h"

namespace gpubench::cuda {

namespace fs = std::filesystem;

constexpr const char* kPciDevices = "sys/bus/pci/devices";

bool is_nvidia_pci_device(const std::string& address, const fs::path& root) {
  return read_line(root / kPciDevices / to_lower(address) / "vendor") == "0x10de";
}

std::string processors_near(const std::string& address, const fs::path& root) {
  return read_line(root / kPciDevices / to_lower(address) / "local_cpulist").value_or("");
}

std::optional<std::string> find_gpu_without_driver(const fs::path& root) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(root / kPciDevices, error)) {
    const std::string address = entry.path().filename();
    const bool is_display = read_line(entry.path() / "class").value_or("").starts_with("0x03");
    if (!is_display || !is_nvidia_pci_device(address, root)) continue;
    const fs::path owner = fs::read_symlink(entry.path() / "driver", error).filename();
    if (owner.empty() || owner == "nouveau") {
      return "the NVIDIA GPU at PCI " + address + " has no NVIDIA kernel driver loaded";
    }
  }
  return std::nullopt;
}

}  // namespace gpubench::cuda

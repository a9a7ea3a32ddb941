#include "backends/pci.h"

#include <sstream>

#include "core/files.h"
#include "core/text.h"

namespace gpubench {

namespace fs = std::filesystem;

fs::path pci_devices(const fs::path& root) { return root / "sys/bus/pci/devices"; }

std::string pci_fact(const std::string& address, const char* file, const fs::path& root) {
  return read_line(pci_devices(root) / to_lower(address) / file).value_or("");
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

// The errors of a card that Linux counts: PCIe's for any card, and all of an AMD card's.
#pragma once

#include <filesystem>
#include <string>

#include "model/work.h"

namespace gpubench {

// As Device::error_counts. `root` is the folder that holds sys/.
Counters read_kernel_error_counts(const std::string& pci_address,
                                  const std::filesystem::path& root = "/");

}  // namespace gpubench

// Devices that are parts of one card, and so share its PCI address: Intel's tiles, NVIDIA's MIG
// instances and AMD's compute partitions.
#pragma once

#include <string>

#include "model/device_info.h"

namespace gpubench {

// "tile 1", "MIG " and its UUID, or "CPX 3". Empty for a whole card. A tile and a MIG instance are
// known by their UUIDs, so this also serves for results that do not record a partition.
std::string partition_of(const DeviceInfo& device);
// The first word of that.
std::string partition_kind(const DeviceInfo& device);

// "0000:01:00.0" for "0000:01:00.2".
std::string first_function_of(const std::string& address);
// The address that the whole card has.
std::string card_address(const DeviceInfo& device);
// The UUID that the whole card has. Empty for a part whose own does not tell.
std::string card_uuid(const DeviceInfo& device);

}  // namespace gpubench

// An Instinct card in a compute partition mode such as CPX appears as several devices.
#pragma once

#include <filesystem>
#include <vector>

#include "model/device_info.h"

namespace gpubench::hip {

// Fills in `partition` for those of HIP's devices that are one. `root` is the folder that holds
// sys/.
void name_partitions(std::vector<DeviceInfo>& devices, const std::filesystem::path& root = "/");

}  // namespace gpubench::hip

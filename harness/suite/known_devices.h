// Devices that `plan --assume` can plan for without their being present.
#pragma once

#include <string_view>
#include <vector>

#include "model/device_info.h"

namespace gpubench {

std::vector<std::string_view> known_device_names();
// A machine with the GPUs of a comma-separated list, such as "h100,h100". Throws InputError.
Machine assume_machine(std::string_view list);

}  // namespace gpubench

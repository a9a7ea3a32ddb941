// What every GPU back end does when it lists a device, and when it opens one.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "core/errors.h"
#include "model/device_info.h"

namespace gpubench {

// As nvidia-smi writes one. Empty if every byte is zero.
std::string gpu_uuid_text(const std::array<unsigned char, 16>& bytes);

// Those of the back end's masks that are set, with their values, or nothing. An empty one hides
// GPUs too.
std::string describe_masks(std::string_view backend);
// For a back end that lists no GPU on a machine that has one.
BackendReport masked_backend(std::string name, const std::string& masks);

// Adds a notice for each fact that is missing, and gives the warp size and the count of processors
// their defaults.
void note_what_is_unknown(DeviceInfo& device);

// Throws CaseFailure unless the index that was planned for still means the same card.
void check_still_listed(const DeviceInfo& planned, const BackendReport& now);

CaseFailure no_kernels_for(const DeviceInfo& device, const std::string& why);

}  // namespace gpubench

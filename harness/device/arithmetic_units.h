// What GPUs' multiprocessors can compute, which no driver tells.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/device_info.h"

namespace gpubench {

// For an NVIDIA GPU of that name that runs code for that compute capability, such as 75.
std::vector<Dtype> tensor_core_dtypes(std::string_view name, int capability);
// For an AMD GPU, such as gfx942, by the instructions of device/simt/amd_matrix.h.
std::vector<Dtype> matrix_core_dtypes(std::string_view arch);
// CDNA 2's matrix cores take a subnormal factor of 16 bits for zero.
bool flushes_subnormal_factors(const DeviceInfo& device);

// Dense products with sums of 32 bits or more, on the fastest unit for the dtype, at the rated
// clock. Absent for a model that is not known, since makers halve some cards' tensor cores.
std::optional<double> peak_flop_per_s(const DeviceInfo& device, Dtype dtype);
// That peak at the clock that was read, if the GPU ran above its rated one, as a GeForce does.
std::optional<double> boosted_peak(std::optional<double> rated_peak, const DeviceInfo& device,
                                   const Telemetry& state);

}  // namespace gpubench

#include "backends/cuda/driver.h"

#include <fmt/format.h>

#include "core/errors.h"

namespace gpubench::cuda {

void* Driver::find_address(const char* name, int version) const {
  void* address = nullptr;
  if (const auto get = library.find<PFN_cuGetProcAddress_v12000>("cuGetProcAddress_v2")) {
    CUdriverProcAddressQueryResult found{};
    const CUresult result = get(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &found);
    return result == CUDA_SUCCESS ? address : nullptr;
  }
  const auto get = library.find<PFN_cuGetProcAddress_v11030>("cuGetProcAddress");
  const bool found = get != nullptr && get(name, &address, version,
                                           CU_GET_PROC_ADDRESS_LEGACY_STREAM) == CUDA_SUCCESS;
  return found ? address : nullptr;
}

const Driver& driver() {
  static const Driver kDriver;
  return kDriver;
}

std::string describe(CUresult result) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (driver().GetErrorName.attempt(result, &name) != CUDA_SUCCESS ||
      driver().GetErrorString.attempt(result, &meaning) != CUDA_SUCCESS) {
    return fmt::format("CUDA error {}", static_cast<int>(result));
  }
  return fmt::format("{} ({})", name, meaning);
}

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

void fail(CUresult result, const char* call) {
  Failure kind = Failure::fault;
  if (result == CUDA_ERROR_OUT_OF_MEMORY) kind = Failure::out_of_memory;
  if (result == CUDA_ERROR_LAUNCH_TIMEOUT) kind = Failure::hang;
  throw CaseFailure(kind, fmt::format("{} returned {}", call, describe(result)));
}

}  // namespace gpubench::cuda

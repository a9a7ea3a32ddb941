// Takes the CUDA back end's place in a build without nvcc.
#include "backends/cuda/cuda_backend.h"

namespace gpubench {
namespace {

constexpr const char* kReason = "this build has no CUDA; install nvcc 12 or 13 and build again";

}  // namespace

BackendReport list_cuda_devices() {
  return {.name = "cuda", .state = BackendState::not_built, .detail = kReason};
}

std::unique_ptr<Device> open_cuda_device(const DeviceInfo& /*info*/) {
  throw CaseFailure(Failure::device_unusable, kReason);
}

}  // namespace gpubench

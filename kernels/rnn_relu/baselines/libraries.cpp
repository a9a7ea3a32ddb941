#include "kernels/rnn_relu/baselines/libraries.h"

#include "core/environment.h"

namespace gpubench::rnn_relu {
namespace {

std::optional<Note> absence_of(VendorLibrary which, Code code, const DeviceInfo& device) {
  const std::string& problem = find_library(which, device).problem;
  if (problem.empty()) return std::nullopt;
  return Note{code, problem};
}

}  // namespace

std::optional<Note> obstacle_to_cudnn(Dtype dtype, const DeviceInfo& device) {
  if (device.backend != "cuda") return Note{"unsupported", "cuDNN runs only on the CUDA back end"};
  if (dtype == Dtype::tf32 && environment("NVIDIA_TF32_OVERRIDE") == "0") {
    return Note{"unsupported", "NVIDIA_TF32_OVERRIDE=0 keeps cuDNN from using tf32"};
  }
  return device.assumed ? std::nullopt : absence_of(VendorLibrary::cudnn, "no_cudnn", device);
}

std::optional<Note> obstacle_to_onednn(const Dimensions& size, const DeviceInfo& device) {
  if (device.runs_simt) return Note{"unsupported", "oneDNN is run only on the CPU back end"};
  if (size.skip_input) return Note{"unsupported", "oneDNN cannot skip the input's projection"};
  return absence_of(VendorLibrary::onednn, "no_onednn", device);
}

}  // namespace gpubench::rnn_relu

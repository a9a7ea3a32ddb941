#include <fmt/format.h>

// It is a package of its own, which a toolkit with only the compiler lacks.
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#endif

#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/cupti.h"
#include "backends/cuda/driver.h"
#include "backends/cuda/nvml.h"
#include "backends/cuda/tensor_map.h"
#include "backends/driver/driver_device.h"
#include "backends/driver/driver_listing.h"

namespace gpubench {
namespace {

struct Nvidia {
  using Api = cuda::Driver;
  using Sensors = cuda::NvmlDevice;

  static BackendReport list() { return list_cuda_devices(); }

  static const void* code_for(const KernelImage& image, const DeviceInfo& /*device*/) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a fatbin states its own size.
    return image.cuda_fatbin.data();
  }

  static std::string why_refused(const DeviceInfo& device, int result) {
    const bool no_binary = result == CUDA_ERROR_NO_BINARY_FOR_GPU;
    if (!no_binary && result != CUDA_ERROR_INVALID_IMAGE && result != CUDA_ERROR_INVALID_PTX &&
        result != CUDA_ERROR_UNSUPPORTED_PTX_VERSION &&
        result != CUDA_ERROR_JIT_COMPILER_NOT_FOUND) {
      return "";
    }
    if (device.vendor != Vendor::nvidia && no_binary) {
      return "they are compiled for NVIDIA's instruction set, and this is not known to be an "
             "NVIDIA GPU";
    }
    int driver_version = 0;
    Api::get().DriverGetVersion.attempt(&driver_version);
    if (driver_version < CUDA_VERSION && !no_binary) {
      return fmt::format(
          "they need a driver for CUDA {} or later and this one is for CUDA {}; update the driver "
          "or build with an older toolkit",
          cuda::version_text(CUDA_VERSION), cuda::version_text(driver_version));
    }
    return fmt::format(
        "they were built by CUDA {} for {}; add this architecture to GPUBENCH_CUDA_ARCHITECTURES "
        "(sm_70 needs CUDA 12)",
        cuda::version_text(CUDA_VERSION), GPUBENCH_CUDA_TARGETS);
  }
};

// From compute capability 8.0 on, work can pin lines in a part of the L2 that is set aside for it.
// Other accesses do not displace them, so they would stay warm through a sweep, and into later
// cases.
class CudaDevice final : public driver::DriverDevice<Nvidia> {
 public:
  explicit CudaDevice(const DeviceInfo& info) : DriverDevice(info) {
    const driver::DeviceQuery<Api> query(info.index);
    can_pin_ = !info.mig && query.attribute(CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE) > 0;
    context().activate();
    drivers_set_aside_ = set_aside_bytes();
  }

  void reset_cache_policy(Stream& stream) override {
    if (!can_pin_) return;
    const CUstreamAttrValue no_window{};
    api().StreamSetAttribute(static_cast<CUstream>(stream.native_handle()),
                             CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, &no_window);
    release_lines(stream);
  }

  // Releasing the lines is reported not to be enough while a part is set aside. So a part that the
  // user's code has asked for is given up during the sweep, and is back for the sample.
  void without_persisting_lines(Stream& stream, const std::function<void()>& sweep) override {
    if (can_pin_) release_lines(stream);
    const std::size_t set_aside = set_aside_bytes();
    if (set_aside == 0 || set_aside == drivers_set_aside_) {
      sweep();
      return;
    }
    api().CtxSetLimit(CU_LIMIT_PERSISTING_L2_CACHE_SIZE, std::size_t{0});
    sweep();
    stream.synchronize();
    api().CtxSetLimit(CU_LIMIT_PERSISTING_L2_CACHE_SIZE, set_aside);
  }

  void encode_tensor_map(const TiledTensor& tensor,
                         std::span<std::byte, kTensorMapBytes> map) override {
    context().activate();
    cuda::encode_tensor_map(tensor, map);
  }

#ifdef NVTX_VERSION
  void push_range(const char* name) override { nvtxRangePushA(name); }
  void pop_range() noexcept override { nvtxRangePop(); }
#endif

  Tracer& tracer() override {
    context().activate();
    return cupti::tracer(info());
  }

  void set_profiling(bool is_on) override {
    using Switch = CUresult (*)();
    const char* const name = is_on ? "cuProfilerStart" : "cuProfilerStop";
    context().activate();
    driver::Call<Api, Switch>{name, api().library.find<Switch>(name)}();
  }

 private:
  // Zero where the driver has no such limit.
  [[nodiscard]] std::size_t set_aside_bytes() const {
    std::size_t bytes = 0;
    if (can_pin_) api().CtxGetLimit.attempt(&bytes, CU_LIMIT_PERSISTING_L2_CACHE_SIZE);
    return bytes;
  }

  // The call is not ordered with the stream, whose queued work would pin its lines again.
  static void release_lines(Stream& stream) {
    stream.synchronize();
    api().CtxResetPersistingL2Cache.allowing(driver::kNotSupported);
  }

  bool can_pin_ = false;
  std::size_t drivers_set_aside_ = 0;
};

}  // namespace

std::unique_ptr<Device> open_cuda_device(const DeviceInfo& info) {
  check_still_listed(info, list_cuda_devices());  // Which also starts the driver.
  return std::make_unique<CudaDevice>(info);
}

}  // namespace gpubench

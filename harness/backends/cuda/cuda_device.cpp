#include <fmt/format.h>

#include <map>

#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/cuda_stream.h"
#include "backends/cuda/nvml.h"
#include "core/units.h"

namespace gpubench {
namespace cuda {
namespace {

std::byte* from_driver(CUdeviceptr address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

std::string why_no_image_loads(const DeviceInfo& device, CUresult result) {
  int driver_version = 0;
  driver().DriverGetVersion.attempt(&driver_version);
  std::string remedy;
  if (device.vendor != Vendor::nvidia && result == CUDA_ERROR_NO_BINARY_FOR_GPU) {
    remedy =
        "they are compiled for NVIDIA's instruction set, and this is not known to be an NVIDIA GPU";
  } else if (driver_version < CUDA_VERSION && result != CUDA_ERROR_NO_BINARY_FOR_GPU) {
    remedy = fmt::format(
        "they need a driver for CUDA {} or later and this one is for CUDA {}; update the driver or "
        "build with an older toolkit",
        version_text(CUDA_VERSION), version_text(driver_version));
  } else {
    remedy = fmt::format(
        "they were built by CUDA {} for {}; add this architecture to GPUBENCH_CUDA_ARCHITECTURES "
        "(sm_70 needs CUDA 12)",
        version_text(CUDA_VERSION), GPUBENCH_CUDA_TARGETS);
  }
  return fmt::format("{} ({}) can load none of this build's kernels: {}. The driver said {}",
                     device.name, device.arch, remedy, describe(result));
}

class CudaDevice final : public ContextOwner {
 public:
  explicit CudaDevice(const DeviceInfo& info) : ContextOwner(info), sensors_(info.pci_address) {}

  std::shared_ptr<Stream> make_stream() override { return make_cuda_stream(*this); }

  Buffer allocate(Memory memory, std::size_t bytes) override {
    if (bytes == 0) return {};
    if (memory == Memory::pageable) {
      return {Buffer::heap_storage(bytes), nullptr, bytes, memory};
    }
    activate();
    return memory == Memory::device ? allocate_on_device(bytes) : allocate_pinned(bytes);
  }

  Device& open_peer(int index) override {
    std::unique_ptr<CudaDevice>& peer = peers_[index];
    if (!peer) {
      peer = std::make_unique<CudaDevice>(list_cuda_devices().devices.at(index));
      activate();
      const CUresult result = driver().CtxEnablePeerAccess.attempt(peer->context(), 0U);
      if (result != CUDA_SUCCESS && result != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) {
        fail(result, driver().CtxEnablePeerAccess.name);
      }
    }
    return *peer;
  }

  Telemetry read_telemetry() override { return sensors_.read(); }
  ThrottleReasons throttle_reasons() override { return sensors_.throttle_reasons(); }

 private:
  Buffer allocate_on_device(std::size_t bytes) {
    CUdeviceptr address = 0;
    const CUresult result = driver().MemAlloc.attempt(&address, bytes);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
      std::size_t free = 0;
      std::size_t total = 0;
      driver().MemGetInfo(&free, &total);
      throw CaseFailure(
          Failure::out_of_memory,
          fmt::format("out of memory: could not allocate {} on {}, where {} of {} is free",
                      format_bytes(static_cast<double>(bytes)), info().id,
                      format_bytes(static_cast<double>(free)),
                      format_bytes(static_cast<double>(total))));
    }
    if (result != CUDA_SUCCESS) fail(result, driver().MemAlloc.name);
    Buffer::Storage storage(from_driver(address),
                            [](std::byte* block) { driver().MemFree.attempt(to_driver(block)); });
    return {std::move(storage), from_driver(address), bytes, Memory::device};
  }

  static Buffer allocate_pinned(std::size_t bytes) {
    void* host = nullptr;
    driver().MemHostAlloc(&host, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    Buffer::Storage storage(static_cast<std::byte*>(host),
                            [](std::byte* block) { driver().MemFreeHost.attempt(block); });
    CUdeviceptr mapped = 0;
    driver().MemHostGetDevicePointer(&mapped, host, 0U);
    return {std::move(storage), from_driver(mapped), bytes, Memory::pinned};
  }

  void* load_kernel(const KernelImage& image, const std::string& entry) override {
    activate();
    auto& module = modules_[&image];
    if (!module) {
      CUmodule loaded = nullptr;
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a fatbin states its own size.
      check_load(driver().ModuleLoadData.attempt(&loaded, image.cuda_fatbin.data()));
      module.reset(loaded);
    }
    // With lazy loading, this is the call that puts the kernel on the device.
    CUfunction function = nullptr;
    check_load(driver().ModuleGetFunction.attempt(&function, module.get(), entry.c_str()));
    return function;
  }

  void check_load(CUresult result) const {
    switch (result) {
      case CUDA_SUCCESS:
        return;
      case CUDA_ERROR_NO_BINARY_FOR_GPU:
      case CUDA_ERROR_INVALID_IMAGE:
      case CUDA_ERROR_INVALID_PTX:
      case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
      case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
        throw CaseFailure(Failure::device_unusable, why_no_image_loads(info(), result));
      default:
        fail(result, "loading a kernel");
    }
  }

  NvmlDevice sensors_;
  std::map<const KernelImage*, Handle<CUmodule, &Driver::ModuleUnload>> modules_;
  std::map<int, std::unique_ptr<CudaDevice>> peers_;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Device> open_cuda_device(const DeviceInfo& info) {
  // Listing starts the driver, and shows whether the index still means the same card.
  const BackendReport now = list_cuda_devices();
  if (now.state != BackendState::ready) throw CaseFailure(Failure::device_unusable, now.detail);
  if (info.index >= std::ssize(now.devices) || now.devices[info.index].uuid != info.uuid) {
    throw CaseFailure(Failure::device_unusable, info.uuid + " is no longer " + info.id);
  }
  return std::make_unique<cuda::CudaDevice>(info);
}

}  // namespace gpubench

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>

#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/driver.h"
#include "backends/cuda/nvidia_hardware.h"
#include "backends/cuda/nvml.h"
#include "core/environment.h"

namespace gpubench {
namespace {

using cuda::driver;

// CU_DEVICE_ATTRIBUTE_MPS_ENABLED, which headers before CUDA 12.3 lack.
constexpr int kMpsEnabled = 133;

// Other makers implement this API too, so neither it nor a compute capability implies NVIDIA.
Vendor identify_vendor(const DeviceInfo& device) {
  const std::string name = to_lower(device.name);
  if (name.starts_with("iluvatar")) return Vendor::iluvatar;
  const bool branded = std::ranges::any_of(names("nvidia", "tesla", "quadro", "geforce", "grid "),
                                           [&](auto brand) { return name.starts_with(brand); });
  return branded || cuda::is_nvidia_pci_device(device.pci_address) ? Vendor::nvidia
                                                                   : Vendor::unknown;
}

// Nsight Compute, Nsight Systems, compute-sanitizer and CUPTI tools set these for their targets.
std::string find_watcher() {
  if (environment("CUDA_LAUNCH_BLOCKING").value_or("0") != "0") return "CUDA_LAUNCH_BLOCKING";
  for (const char* name : {"NV_COMPUTE_PROFILER_PERFWORKS_DIR", "NSYS_PROFILING_SESSION_ID",
                           "NV_SANITIZER_INJECTION_PORT_BASE", "CUDA_INJECTION64_PATH"}) {
    if (environment(name)) return name;
  }
  return "";
}

std::string read_uuid(CUdevice handle) {
  CUuuid uuid{};
  if (driver().DeviceGetUuid.attempt(&uuid, handle) != CUDA_SUCCESS) return "";
  const auto bytes = std::bit_cast<std::array<unsigned char, sizeof(uuid)>>(uuid);
  std::string text = fmt::format("{:02x}", fmt::join(bytes, ""));
  for (const std::size_t dash : {20, 16, 12, 8}) text.insert(dash, "-");
  return "GPU-" + text;
}

template <typename Query>
std::string read_text(const Query& query, CUdevice handle) {
  std::array<char, 256> text{};
  query.attempt(text.data(), static_cast<int>(text.size() - 1), handle);
  return text.data();
}

std::vector<int> find_peers(CUdevice handle, int count) {
  std::vector<int> peers;
  for (int index = 0; index < count; ++index) {
    CUdevice other{};
    driver().DeviceGet(&other, index);
    int reachable = 0;
    if (other != handle) driver().DeviceCanAccessPeer.attempt(&reachable, handle, other);
    if (reachable != 0) peers.push_back(index);
  }
  return peers;
}

DeviceInfo describe_device(int index, int count, const std::string& driver_version) {
  CUdevice handle{};
  driver().DeviceGet(&handle, index);
  DeviceInfo info{.id = fmt::format("cuda:{}", index),
                  .backend = "cuda",
                  .index = index,
                  .name = read_text(driver().DeviceGetName, handle),
                  .uuid = read_uuid(handle),
                  .pci_address = read_text(driver().DeviceGetPCIBusId, handle),
                  .driver = driver_version,
                  .is_gpu = true,
                  .gpu_count = count,
                  .peers = find_peers(handle, count),
                  .has_events = driver().EventElapsedTime.pointer != nullptr,
                  .has_graphs = driver().GraphInstantiateWithFlags.pointer != nullptr,
                  .confidential = cuda::nvml_confidential_computing().value_or(false)};
  info.vendor = identify_vendor(info);
  info.local_cpus = cuda::processors_near(info.pci_address);
  info.watched_by = find_watcher();

  const auto attribute = [&](int which) {
    int value = 0;
    const auto id = static_cast<CUdevice_attribute>(which);
    return driver().DeviceGetAttribute.attempt(&value, id, handle) == CUDA_SUCCESS ? value : 0;
  };
  const auto known = [&](auto value, std::string_view what) {
    if (value <= 0) info.notices.push_back(fmt::format("its {} could not be read", what));
    return value > 0;
  };
  if (const int major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
      known(major, "compute capability")) {
    info.arch =
        fmt::format("sm_{}{}", major, attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  }
  if (const int lanes = attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE); known(lanes, "warp size")) {
    info.warp_size = lanes;
  }
  if (const int units = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
      known(units, "multiprocessor count")) {
    info.processors = units;
  }
  info.cache_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  known(info.cache_bytes, "cache size");
  std::size_t memory = 0;
  driver().DeviceTotalMem.attempt(&memory, handle);
  info.memory_bytes = static_cast<std::int64_t>(memory);
  known(info.memory_bytes, "memory size");

  info.mps = attribute(kMpsEnabled) != 0;
  info.mig = cuda::NvmlDevice(info.pci_address).mig_enabled() ||
             info.name.find(" MIG ") != std::string::npos;

  // The formula is NVIDIA's, and holds only for memory that this device has to itself.
  const double clock_khz = attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  const int bus_bits = attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
  if (info.vendor == Vendor::nvidia && clock_khz > 0 && bus_bits > 0 && !info.mig &&
      attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED) == 0) {
    info.peak_bytes_per_s = 2 * clock_khz * 1e3 * bus_bits / 8;
    info.peak_origin = fmt::format("2 x {:g} MHz x {} bits, as the driver reports them",
                                   clock_khz / 1e3, bus_bits);
  }
  return info;
}

BackendReport without_devices(BackendState state, std::string detail) {
  return {.name = "cuda", .state = state, .detail = std::move(detail)};
}

BackendReport none_found(const std::string& detail) {
  const std::optional<std::string> stranded = cuda::find_gpu_without_driver();
  return stranded ? without_devices(BackendState::broken, *stranded)
                  : without_devices(BackendState::no_devices, detail);
}

BackendReport list_or_throw() {
  if (driver().library.absent()) {
    if (std::error_code error; std::filesystem::exists("/dev/nvidiactl", error)) {
      return without_devices(BackendState::broken,
                             "NVIDIA's kernel driver is loaded, but libcuda.so.1 is not installed");
    }
    return none_found("no NVIDIA driver is installed (libcuda.so.1)");
  }
  if (!driver().library.loaded()) {
    return without_devices(BackendState::broken, driver().library.error());
  }
  // By its plain name: the toolkit's stub library fails every call, lookups included.
  const auto initialize = driver().library.find<PFN_cuInit_v2000>("cuInit");
  const CUresult started = initialize == nullptr ? CUDA_ERROR_NOT_FOUND : initialize(0);
  if (started == CUDA_ERROR_NO_DEVICE) return none_found("the driver sees no GPU");
  if (started == CUDA_ERROR_STUB_LIBRARY) {
    return without_devices(
        BackendState::broken,
        "libcuda.so.1 is the toolkit's stub; take its folder off LD_LIBRARY_PATH");
  }
  if (started != CUDA_SUCCESS) cuda::fail(started, "cuInit");
  if (driver().DriverGetVersion.pointer == nullptr) {
    return without_devices(BackendState::broken, "the driver is older than CUDA 11.3");
  }

  int version = 0;
  driver().DriverGetVersion(&version);
  std::string version_text = "CUDA " + cuda::version_text(version);
  if (const std::string release = cuda::nvml_driver_version(); !release.empty()) {
    version_text = fmt::format("{} ({})", release, version_text);
  }
  int count = 0;
  driver().DeviceGetCount(&count);
  if (count == 0) return none_found("the driver sees no GPU");
  BackendReport report{.name = "cuda", .state = BackendState::ready, .detail = version_text};
  for (int index = 0; index < count; ++index) {
    report.devices.push_back(describe_device(index, count, version_text));
  }
  return report;
}

}  // namespace

BackendReport list_cuda_devices() {
  try {
    return list_or_throw();
  } catch (const CaseFailure& failure) {
    return without_devices(BackendState::broken, failure.what());
  }
}

}  // namespace gpubench

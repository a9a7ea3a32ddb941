#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "backends/driver/driver_listing.h"
#include "backends/hip/amd_hardware.h"
#include "backends/hip/hip_backend.h"
#include "backends/hip/runtime.h"
#include "core/environment.h"
#include "core/files.h"
#include "device/arithmetic_units.h"

namespace gpubench {
namespace {

using hip::Runtime;

// rocprof and rocprofv3 set the last two for their targets.
std::string find_watcher() {
  for (const char* name : {"HIP_LAUNCH_BLOCKING", "AMD_SERIALIZE_KERNEL", "AMD_SERIALIZE_COPY",
                           "HSA_TOOLS_LIB", "ROCP_TOOL_LIBRARIES"}) {
    if (environment(name).value_or("0") != "0") return name;
  }
  return "";
}

// The bytes are the digits that rocminfo prints. A card without a serial number has "XX", or zeros.
std::string read_uuid(int handle) {
  hip::Uuid uuid{};
  Runtime::get().DeviceGetUuid.attempt(&uuid, handle);
  const std::string digits(uuid.begin(), uuid.end());
  const bool is_number =
      std::ranges::all_of(digits, [](unsigned char c) { return std::isxdigit(c) != 0; });
  return is_number && digits.find_first_not_of('0') != std::string::npos ? "GPU-" + digits : "";
}

// No peak is given: the memory clock that HIP reports is the controller's, not the data rate.
DeviceInfo describe_device(int index, int count, const std::string& driver_version) {
  constexpr int kFirstToCaptureModuleLaunches = 50'600'000;
  const driver::DeviceQuery<Runtime> query(index);
  DeviceInfo info = query.describe(count, driver_version);
  info.vendor = Vendor::amd;
  info.arch = Runtime::get().arch_of(query.handle());
  if (info.name.empty()) info.name = "AMD GPU";  // ROCm knows the name only through libdrm.
  info.tensor_core_dtypes = matrix_core_dtypes(info.arch);
  info.uuid = read_uuid(query.handle());
  info.cache_bytes = hip::last_level_cache_bytes(info);
  info.has_graphs = info.has_graphs && Runtime::get().version() >= kFirstToCaptureModuleLaunches;
  info.graphs_wait_for_host = true;
  info.clock_ticks_per_s = 1e3 * std::max(0, query.attribute(Runtime::kWallClockKilohertz));
  info.watched_by = find_watcher();
  note_what_is_unknown(info);
  if (!info.has_clock()) {
    info.notices.emplace_back(
        "the rate of its clock could not be read, which needs ROCm 5.4, so there is no "
        "globaltimer");
  }
  if (environment("HSA_OVERRIDE_GFX_VERSION")) {
    info.notices.emplace_back(
        "HSA_OVERRIDE_GFX_VERSION is set, so its architecture may not be the one shown");
  }
  return info;
}

BackendReport without_devices(BackendState state, std::string detail) {
  return {.name = Runtime::kBackend, .state = state, .detail = std::move(detail)};
}

std::string version_text(int version) {
  const std::string text =
      fmt::format("HIP {}.{}.{}", version / 10'000'000, version / 100'000 % 100, version % 100'000);
  const std::optional<std::string> release = read_line("/sys/module/amdgpu/version");
  return release ? fmt::format("{} ({})", *release, text) : text;
}

BackendReport without_runtime(const Runtime& runtime) {
  if (environment("GPUBENCH_HIP_LIBRARY")) {
    return without_devices(BackendState::broken,
                           "GPUBENCH_HIP_LIBRARY does not load: " + runtime.library.error());
  }
  const std::string problem = runtime.library.absent()
                                  ? "no HIP runtime is installed (libamdhip64.so.7, 6 or 5)"
                                  : runtime.library.error();
  // Many processors have graphics that nobody means to compute on, and that need no runtime.
  const hip::Presence found = hip::find_amd_gpus();
  if (found == hip::Presence::none) return without_devices(BackendState::no_devices, problem);
  const bool wanted = found == hip::Presence::accelerator || !runtime.library.absent();
  return without_devices(wanted ? BackendState::broken : BackendState::not_loaded,
                         "there is an AMD GPU, but " + problem);
}

}  // namespace

BackendReport explain_no_hip_device(const std::filesystem::path& root) {
  if (const std::optional<std::string> stranded = hip::find_unreachable_gpu(root)) {
    return without_devices(BackendState::broken, *stranded);
  }
  const hip::Presence found = hip::find_amd_gpus(root);
  const std::string masks = describe_masks(Runtime::kBackend);
  if (!masks.empty() && found != hip::Presence::none) {
    return masked_backend(Runtime::kBackend, masks);
  }
  if (found == hip::Presence::accelerator) {
    return without_devices(BackendState::broken,
                           "there is an AMD accelerator, but the runtime does not see it; this "
                           "ROCm may be too old for it");
  }
  return without_devices(BackendState::no_devices, "the runtime sees no GPU");
}

BackendReport list_hip_devices() try {
  const Runtime& runtime = Runtime::get();
  if (!runtime.library.loaded()) return without_runtime(runtime);
  // Without a GPU, ROCm 5 calls the first device invalid.
  const int started = runtime.Init.attempt(0U);
  int count = 0;
  if (started == driver::kSuccess) {
    runtime.DeviceGetCount.allowing(driver::kNoDevice, &count);
  } else if (started != driver::kNoDevice && started != hip::kInvalidDevice) {
    driver::fail<Runtime>(started, runtime.Init.name);
  }
  if (count <= 0) return explain_no_hip_device();

  BackendReport report{.name = Runtime::kBackend, .detail = version_text(runtime.version())};
  for (int index = 0; index < count; ++index) {
    report.devices.push_back(describe_device(index, count, report.detail));
  }
  hip::name_partitions(report.devices);
  return report;
} catch (const CaseFailure& failure) {
  return without_devices(BackendState::broken, failure.what());
}

}  // namespace gpubench

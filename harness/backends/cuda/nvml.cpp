#include "backends/cuda/nvml.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "core/shared_library.h"

namespace gpubench::cuda {
namespace {

// Constants and layouts of nvml.h, which not every toolkit installs.
constexpr int kSuccess = 0;
constexpr int kInsufficientSize = 7;
constexpr int kFunctionNotFound = 13;
constexpr int kMultiprocessorClock = 1;
constexpr int kMemoryClock = 2;
constexpr int kDieSensor = 0;

struct ConfidentialState {
  unsigned environment;
  unsigned feature;
  unsigned developer_tools;
};

// Idling (1), clocks that someone chose (2, 0x100), and the top of the voltage curve (0x400), which
// a healthy GeForce reports even when it is cold and idle.
constexpr std::uint64_t kNotThrottling = 0x503;
// The power cap and the board's limit, one of which ends the boost of every healthy GeForce.
constexpr std::uint64_t kEndsOfBoost = 0x204;
constexpr auto kThrottleReasons = std::to_array<std::pair<std::uint64_t, const char*>>({
    {0x4, "power cap"},
    {0x8, "hardware slowdown"},
    {0x10, "sync boost"},
    {0x20, "thermal slowdown"},
    {0x40, "hardware thermal slowdown"},
    {0x80, "power brake"},
    {0x200, "board limit"},
});

template <typename... Args>
int call(const char* name, Args... args) {
  static const SharedLibrary kLibrary("libnvidia-ml.so.1");
  static const bool kReady = [] {
    const auto initialize = kLibrary.find<int (*)()>("nvmlInit_v2");
    return initialize != nullptr && initialize() == kSuccess;
  }();
  const auto function = kLibrary.find<int (*)(Args...)>(name);
  return kReady && function != nullptr ? function(args...) : kFunctionNotFound;
}

template <typename... Args>
std::optional<int> query(const char* name, void* device, Args... args) {
  unsigned value = 0;
  if (call(name, device, args..., &value) != kSuccess) return std::nullopt;
  return static_cast<int>(value);
}

std::optional<double> scaled(std::optional<int> value, double factor) {
  return value ? std::optional(*value * factor) : std::nullopt;
}

// Only the count is of use: inside a container, the ids in the list are the host's.
int count_processes(const char* name, void* device) {
  unsigned count = 0;
  const int status = call(name, device, &count, static_cast<void*>(nullptr));
  return status == kSuccess || status == kInsufficientSize ? static_cast<int>(count) : 0;
}

// At least this many, since a process may be in both lists. This one is in the first.
std::optional<int> other_processes(void* device) {
  const int computing = count_processes("nvmlDeviceGetComputeRunningProcesses_v3", device);
  const int drawing = count_processes("nvmlDeviceGetGraphicsRunningProcesses_v3", device);
  if (computing == 0 && drawing == 0) return std::nullopt;
  return std::max(computing - 1, drawing);
}

std::string text_of(void* device, const char* name) {
  std::array<char, 96> answer{};
  const bool told = device != nullptr && call(name, device, answer.data(),
                                              static_cast<unsigned>(answer.size())) == kSuccess;
  return told ? answer.data() : "";
}

std::optional<double> read_clock(void* device, int clock) {
  return scaled(query("nvmlDeviceGetClockInfo", device, clock), 1e6);
}

std::optional<double> power_limit_w(void* device) {
  return scaled(query("nvmlDeviceGetEnforcedPowerLimit", device), 1e-3);
}

std::optional<double> default_power_limit_w(void* device) {
  return scaled(query("nvmlDeviceGetPowerManagementDefaultLimit", device), 1e-3);
}

template <typename... Args>
std::optional<double> wide_count(const char* name, void* device, Args... args) {
  std::uint64_t value = 0;
  if (call(name, device, args..., &value) != kSuccess) return std::nullopt;
  return static_cast<double>(value);
}

// Ampere and later remap rows, and earlier cards retire pages.
void add_memory_errors(Counters& counts, void* device) {
  constexpr int kSinceDriverLoad = 0;
  for (int kind = 0; const std::string ending : {"_corrected", "_uncorrected"}) {
    if (const auto count =
            wide_count("nvmlDeviceGetTotalEccErrors", device, kind, kSinceDriverLoad))
      counts["ecc" + ending] = *count;
    unsigned pages = 0;
    const int status =
        call("nvmlDeviceGetRetiredPages", device, kind++, &pages, static_cast<void*>(nullptr));
    if (status == kSuccess || status == kInsufficientSize) counts["retired_pages" + ending] = pages;
  }
  unsigned corrected = 0;
  unsigned uncorrected = 0;
  unsigned pending = 0;
  unsigned failed = 0;
  if (call("nvmlDeviceGetRemappedRows", device, &corrected, &uncorrected, &pending, &failed) ==
      kSuccess) {
    counts["remapped_rows_corrected"] = corrected;
    counts["remapped_rows_uncorrected"] = uncorrected;
    counts["failed_remapping"] = failed;
  }
}

// Each generation of NVLink has fields of its own, and refuses the others.
void add_nvlink_errors(Counters& counts, void* device) {
  struct FieldValue {
    unsigned field;
    unsigned link;
    std::int64_t timestamp;
    std::int64_t latency;
    int type;
    int status;
    std::uint64_t value;
  };
  constexpr unsigned kMostLinks = 36;
  constexpr int kNarrowUnsigned = 1;
  constexpr auto kNames = std::to_array<std::pair<unsigned, const char*>>({
      {161, "nvlink_replays"},
      {162, "nvlink_recoveries"},
      {163, "nvlink_crc_errors"},
      {208, "nvlink_receive_errors"},
      {213, "nvlink_recoveries"},
      {214, "nvlink_uncorrected"},
  });
  for (const auto& [field, name] : kNames) {
    std::array<FieldValue, kMostLinks> values{};
    for (unsigned link = 0; FieldValue & each : values) each = {.field = field, .link = link++};
    if (call("nvmlDeviceGetFieldValues", device, int{kMostLinks}, values.data()) != kSuccess)
      return;
    for (const FieldValue& each : values) {
      if (each.status != kSuccess) continue;
      counts[name] += static_cast<double>(
          each.type == kNarrowUnsigned ? static_cast<unsigned>(each.value) : each.value);
    }
  }
}

}  // namespace

std::string nvml_driver_version() {
  std::array<char, 96> text{};
  call("nvmlSystemGetDriverVersion", text.data(), static_cast<unsigned>(text.size()));
  return text.data();
}

bool nvml_confidential_computing() {
  ConfidentialState state{};
  return call("nvmlSystemGetConfComputeState", &state) == kSuccess && state.feature != 0;
}

int nvml_gpu_count() {
  unsigned count = 0;
  return call("nvmlDeviceGetCount_v2", &count) == kSuccess ? static_cast<int>(count) : 0;
}

NvmlDevice::NvmlDevice(const DeviceInfo& device) : rated_clock_hz_(device.rated_clock_hz) {
  if (call("nvmlDeviceGetHandleByPciBusId_v2", device.pci_address.c_str(), &handle_) != kSuccess) {
    handle_ = nullptr;
    return;
  }
  // On Grace, the host is reached over NVLink-C2C, and the PCIe link carries no copies.
  over_pcie_ = query("nvmlDeviceGetC2cModeInfoV", handle_).value_or(0) == 0;
  // Here, so that the process that lists the GPUs also keeps those peers open.
  if (over_pcie_) peer_width_ = find_hidden_peer_width();
}

std::string NvmlDevice::serial() const { return text_of(handle_, "nvmlDeviceGetSerial"); }

std::string NvmlDevice::firmware() const { return text_of(handle_, "nvmlDeviceGetVbiosVersion"); }

bool NvmlDevice::mig_enabled() const {
  unsigned current = 0;
  unsigned pending = 0;
  return handle_ != nullptr &&
         call("nvmlDeviceGetMigMode", handle_, &current, &pending) == kSuccess && current != 0;
}

bool NvmlDevice::is_boosting_freely() const {
  const std::optional<double> limit = power_limit_w(handle_);
  const std::optional<double> usual = default_power_limit_w(handle_);
  return rated_clock_hz_ > 0 && read_clock(handle_, kMultiprocessorClock) > rated_clock_hz_ &&
         limit && usual && *limit >= *usual;
}

ThrottleReasons NvmlDevice::throttle_reasons() const {
  std::uint64_t mask = 0;
  // The second is its name since CUDA 12.2.
  if (handle_ == nullptr ||
      (call("nvmlDeviceGetCurrentClocksThrottleReasons", handle_, &mask) != kSuccess &&
       call("nvmlDeviceGetCurrentClocksEventReasons", handle_, &mask) != kSuccess)) {
    return std::nullopt;
  }
  if ((mask & kEndsOfBoost) != 0 && is_boosting_freely()) mask &= ~kEndsOfBoost;
  std::vector<std::string> reasons;
  for (const auto& [bit, name] : kThrottleReasons) {
    if ((mask & bit) != 0) reasons.emplace_back(name);
    mask &= ~bit;
  }
  // New drivers add reasons, and one without a name must not pass for none.
  mask &= ~kNotThrottling;
  if (mask != 0) reasons.push_back(fmt::format("NVML reason {:#x}", mask));
  return reasons;
}

std::optional<double> NvmlDevice::clock_hz() const {
  return handle_ != nullptr ? read_clock(handle_, kMultiprocessorClock) : std::nullopt;
}

std::optional<double> NvmlDevice::energy_joules() const {
  if (handle_ == nullptr) return std::nullopt;
  const auto millijoules = wide_count("nvmlDeviceGetTotalEnergyConsumption", handle_);
  return millijoules ? std::optional(*millijoules / 1e3) : std::nullopt;
}

Counters NvmlDevice::error_counts() const {
  Counters counts;
  if (handle_ == nullptr) return counts;
  add_memory_errors(counts, handle_);
  if (const auto replays = query("nvmlDeviceGetPcieReplayCounter", handle_))
    counts["pcie_replays"] = static_cast<unsigned>(*replays);
  add_nvlink_errors(counts, handle_);
  return counts;
}

std::optional<double> NvmlDevice::max_clock_hz() const {
  if (handle_ == nullptr) return std::nullopt;
  return scaled(query("nvmlDeviceGetMaxClockInfo", handle_, kMultiprocessorClock), 1e6);
}

// NVML also sees the cards that a mask hides, as Slurm's does. Asking starts them, so it is done
// only for a link that is in doubt. DriverDevice asks the visible cards, whatever the link.
std::optional<int> NvmlDevice::find_hidden_peer_width() const {
  const auto width_of = [](void* card) { return query("nvmlDeviceGetCurrPcieLinkWidth", card); };
  if (width_of(handle_) >= query("nvmlDeviceGetMaxPcieLinkWidth", handle_)) return std::nullopt;
  const std::string model = text_of(handle_, "nvmlDeviceGetName");
  std::optional<int> widest;
  for (int index = 0, count = nvml_gpu_count(); index < count; ++index) {
    void* other = nullptr;
    if (call("nvmlDeviceGetHandleByIndex_v2", static_cast<unsigned>(index), &other) == kSuccess &&
        other != handle_ && text_of(other, "nvmlDeviceGetName") == model) {
      widest = std::max(widest, width_of(other));
    }
  }
  return widest;
}

Telemetry NvmlDevice::read() const {
  if (handle_ == nullptr) return {};
  const auto link = [&](const char* name) {
    const std::optional<int> value = over_pcie_ ? query(name, handle_) : std::nullopt;
    return value > 0 ? value : std::nullopt;
  };
  return {
      .clock_hz = read_clock(handle_, kMultiprocessorClock),
      .max_clock_hz = max_clock_hz(),
      .memory_clock_hz = read_clock(handle_, kMemoryClock),
      .power_w = scaled(query("nvmlDeviceGetPowerUsage", handle_), 1e-3),
      .power_limit_w = power_limit_w(handle_),
      .default_power_limit_w = default_power_limit_w(handle_),
      .temperature_c = scaled(query("nvmlDeviceGetTemperature", handle_, kDieSensor), 1),
      .pcie_generation = link("nvmlDeviceGetCurrPcieLinkGeneration"),
      .pcie_max_generation = link("nvmlDeviceGetMaxPcieLinkGeneration"),
      .pcie_width = link("nvmlDeviceGetCurrPcieLinkWidth"),
      .pcie_max_width = link("nvmlDeviceGetMaxPcieLinkWidth"),
      .pcie_peer_width = peer_width_,
      .other_processes = other_processes(handle_),
      .throttle_reasons = throttle_reasons(),
  };
}

}  // namespace gpubench::cuda

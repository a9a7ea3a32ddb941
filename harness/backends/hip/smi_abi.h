// What is used of rocm_smi.h and amdsmi.h, declared here so that building needs no ROCm. Tests
// compare it with the first, and with AMD's Python bindings of the second.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace gpubench::hip::smi {

using Card = std::uint32_t;
using Sensor = std::uint32_t;

inline constexpr int kSuccess = 0;
inline constexpr int kNotSupported = 2;
inline constexpr int kNotFound = 10;
inline constexpr Sensor kFirstSensor = 0;
inline constexpr Sensor kEdgeSensor = 0;
inline constexpr Sensor kJunctionSensor = 1;
inline constexpr int kCurrentTemperature = 0;
inline constexpr int kCriticalTemperature = 5;

struct ProcessInfo {
  std::uint32_t id;
  std::uint32_t address_space;
  std::uint64_t memory;
  std::uint64_t copy_time;
  std::uint32_t occupancy;
};

// Offsets in rsmi_gpu_metrics_t and amdsmi_gpu_metrics_t that are the same in every release.
namespace metric {
inline constexpr std::size_t kFormat = 2;
inline constexpr std::size_t kHotspotCelsius = 6;
inline constexpr std::size_t kAverageWatts = 22;
inline constexpr std::size_t kClockMegahertz = 54;
inline constexpr std::size_t kMemoryClockMegahertz = 58;
inline constexpr std::size_t kThrottleStatus = 68;
inline constexpr std::size_t kLinkWidth = 74;
inline constexpr std::size_t kLinkSpeed = 76;
}  // namespace metric

// The offsets that AMD SMI 27 moved, when it widened some counters to 64 bits.
struct MetricsLayout {
  std::size_t independent_throttle_status;
  std::size_t socket_watts;
  std::size_t accumulations;  // The five counters of time throttled follow it.
};
inline constexpr MetricsLayout kNarrowCounters{112, 120, 424};
inline constexpr MetricsLayout kWideCounters{120, 128, 440};

template <typename... Args>
struct Function {
  const char* name;
};
using ListProcesses = Function<ProcessInfo*, std::uint32_t*>;
using ListCardsOfProcess = Function<std::uint32_t, Card*, std::uint32_t*>;

inline constexpr Function<std::uint64_t> kInit{"rsmi_init"};
inline constexpr Function<std::uint32_t*> kCountDevices{"rsmi_num_monitor_devices"};
inline constexpr Function<Card, std::uint64_t*> kPciAddress{"rsmi_dev_pci_id_get"};
inline constexpr ListProcesses kProcesses{"rsmi_compute_process_info_get"};
inline constexpr ListCardsOfProcess kCardsOfProcess{"rsmi_compute_process_gpus_get"};
inline constexpr Function<Card, void*> kMetrics{"rsmi_dev_gpu_metrics_info_get"};
inline constexpr Function<Card, std::uint64_t*> kSocketPower{"rsmi_dev_current_socket_power_get"};
inline constexpr Function<Card, Sensor, std::uint64_t*> kAveragePower{"rsmi_dev_power_ave_get"};
inline constexpr Function<Card, Sensor, std::uint64_t*> kPowerCap{"rsmi_dev_power_cap_get"};
inline constexpr Function<Card, std::uint64_t*> kDefaultPowerCap{"rsmi_dev_power_cap_default_get"};
// A count, the microjoules in each, and a time.
inline constexpr Function<Card, std::uint64_t*, float*, std::uint64_t*> kEnergy{
    "rsmi_dev_energy_count_get"};
inline constexpr Function<Card, Sensor, int, std::int64_t*> kTemperature{
    "rsmi_dev_temp_metric_get"};

// AMD SMI wraps ROCm SMI, and shares whatever is not declared again here.
namespace amd {

using Socket = struct OpaqueSocket*;
using Processor = struct OpaqueProcessor*;

// A major version may change any struct, so only those whose declarations were read are opened.
struct Release {
  const char* file;
  MetricsLayout layout;
};
inline constexpr auto kReleases = std::to_array<Release>({
    {"libamd_smi.so.27", kWideCounters},    // ROCm 10.
    {"libamd_smi.so.26", kNarrowCounters},  // ROCm 7.
    {"libamd_smi.so.25", kNarrowCounters},  // ROCm 6.4.
});

inline constexpr int kNotFound = 31;
inline constexpr std::uint64_t kGpusOnly = 2;

struct PowerCaps {
  std::uint64_t microwatts;
  std::uint64_t default_microwatts;
  std::array<std::uint64_t, 6> unused;
};

inline constexpr Function<std::uint64_t> kInit{"amdsmi_init"};
inline constexpr Function<std::uint32_t*, Socket*> kSockets{"amdsmi_get_socket_handles"};
inline constexpr Function<Socket, std::uint32_t*, Processor*> kProcessors{
    "amdsmi_get_processor_handles"};
inline constexpr Function<Processor, std::uint64_t*> kPciAddress{"amdsmi_get_gpu_bdf_id"};
inline constexpr ListProcesses kProcesses{"amdsmi_get_gpu_compute_process_info"};
inline constexpr ListCardsOfProcess kCardsOfProcess{"amdsmi_get_gpu_compute_process_gpus"};
inline constexpr Function<Processor, void*> kMetrics{"amdsmi_get_gpu_metrics_info"};
inline constexpr Function<Processor, Sensor, PowerCaps*> kPowerCaps{"amdsmi_get_power_cap_info"};
inline constexpr Function<Processor, std::uint64_t*, float*, std::uint64_t*> kEnergy{
    "amdsmi_get_energy_count"};
// In degrees, where ROCm SMI's is in thousandths.
inline constexpr Function<Processor, Sensor, int, std::int64_t*> kTemperature{
    "amdsmi_get_temp_metric"};

}  // namespace amd
}  // namespace gpubench::hip::smi

// What a device is and can do. A plain value, so that plans are made without touching one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/dtype.h"
#include "core/enum_names.h"

namespace gpubench {

enum class Vendor : std::uint8_t { unknown, cpu, nvidia, amd, intel, iluvatar };

template <>
inline constexpr auto kEnumNames<Vendor> =
    names("unknown", "cpu", "nvidia", "amd", "intel", "iluvatar");

// The warp size of a device that has none, or does not say.
inline constexpr int kDefaultWarpSize = 32;

// Sizes are zero, and text is empty, where they are not known.
struct DeviceInfo {
  std::string id;  // "cpu", "cuda:0", "hip:1", "sycl:0".
  std::string backend;
  int index = 0;
  std::string name;
  Vendor vendor = Vendor::unknown;
  // "sm_90", "gfx942", or a processor's SIMD level. Means nothing without the vendor.
  std::string arch;
  std::string uuid;
  std::string pci_address;
  // Which part of the card this is, where several devices share its PCI address.
  std::string partition;
  std::string serial;
  std::string firmware;
  std::string driver;
  std::string local_cpus;        // The processors nearest to a GPU, such as "0-15,32-47".
  std::optional<int> numa_node;  // Theirs, and where host memory for this GPU is put.

  bool is_gpu = false;
  bool runs_simt = false;  // Runs KernelImages, as every GPU does, and SYCL's CPU device.
  int warp_size = kDefaultWarpSize;
  std::vector<int> warp_sizes;  // Those to choose from, if there is a choice.
  int processors = 1;           // Multiprocessors, or the threads that this process may use.
  std::int64_t memory_bytes = 0;
  std::int64_t host_memory_bytes = 0;  // Available when the device was listed.
  std::vector<int> host_numa_nodes;    // Those that this process may allocate from.
  std::int64_t cache_bytes = 0;        // All that must be displaced for a cold start.
  std::int64_t shared_bytes = 0;       // The most shared memory that one block can have.
  double max_clock_hz = 0;    // The top of the clock's range, which a GeForce never reaches.
  double rated_clock_hz = 0;  // The boost clock that its maker promises. Some cards run faster.
  std::optional<double> peak_bytes_per_s;
  std::string peak_origin;
  int gpu_count = 0;       // In this back end.
  std::vector<int> peers;  // The indices of those whose memory this one can address.
  // The indices of those that a case of several GPUs uses. A plan sets them, and they are not
  // stored.
  std::vector<int> gpus_in_run;

  // What this build's kernels can multiply on its tensor cores, which AMD calls matrix cores.
  std::vector<Dtype> tensor_core_dtypes;
  bool has_events = false;
  bool has_graphs = false;
  bool graphs_wait_for_host = false;  // Each ends with a callback, which its time includes.
  bool has_managed_memory = false;
  bool has_grid_barrier = false;  // All the blocks of a launch can wait for each other.
  double clock_ticks_per_s = 0;   // Of the clock that kernels can read.
  bool confidential = false;      // Confidential Computing is on.
  bool mig = false;
  bool mps = false;
  std::string watched_by;  // The variable that shows a profiler, or that makes launches block.
  bool assumed = false;    // Described by a table, and not present.
  std::vector<std::string> notices;

  [[nodiscard]] bool has_clock() const { return clock_ticks_per_s > 0; }
};

// Absent if they cannot be read, which is not the same as there being none.
using ThrottleReasons = std::optional<std::vector<std::string>>;

// A device's state at one moment; fields are absent where they cannot be read.
struct Telemetry {
  std::optional<double> clock_hz;
  std::optional<double> max_clock_hz;
  std::optional<double> memory_clock_hz;
  std::optional<double> power_w;
  std::optional<double> power_limit_w;
  std::optional<double> default_power_limit_w;
  std::optional<double> temperature_c;
  std::optional<int> pcie_generation;
  std::optional<int> pcie_max_generation;
  std::optional<int> pcie_width;
  std::optional<int> pcie_max_width;
  std::optional<int> pcie_peer_width;  // The widest link of the other cards of this model.
  std::optional<int> other_processes;
  ThrottleReasons throttle_reasons;
};

// `broken` means that a GPU may be present and unusable, and `masked` that the machine has GPUs and
// a variable such as CUDA_VISIBLE_DEVICES hides them all.
enum class BackendState : std::uint8_t { ready, no_devices, not_built, not_loaded, broken, masked };

template <>
inline constexpr auto kEnumNames<BackendState> =
    names("ready", "no_devices", "not_built", "not_loaded", "broken", "masked");

struct BackendReport {
  std::string name;
  BackendState state = BackendState::ready;
  std::string detail;
  std::vector<DeviceInfo> devices;
};

// Every back end's answer to "what is here?".
using Machine = std::vector<BackendReport>;

// In the order in which their GPUs are numbered.
inline constexpr auto kBackends = names("cuda", "hip", "sycl", "cpu");
using BackendNames = std::vector<std::string_view>;
inline BackendNames all_backends() { return {kBackends.begin(), kBackends.end()}; }

}  // namespace gpubench

#include "suite/known_devices.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "device/arithmetic_units.h"

namespace gpubench {
namespace {

struct Model {
  std::string_view key;
  std::string_view name;
  Vendor vendor;
  std::string_view arch;
  int warp_size;
  std::int64_t memory_gib;  // Nominal; a real card reports a little less.
  std::int64_t cache_mib;   // The last level; zero if not published.
  int processors;
  std::int64_t shared_kib;
};

// clang-format off
constexpr auto kModels = std::to_array<Model>({
    {"v100",    "Tesla V100 16GB",        Vendor::nvidia,   "sm_70",   32, 16,  6,   80,  96},
    {"t4",      "Tesla T4",               Vendor::nvidia,   "sm_75",   32, 15,  4,   40,  64},
    {"a100",    "NVIDIA A100 40GB",       Vendor::nvidia,   "sm_80",   32, 40,  40,  108, 163},
    {"l4",      "NVIDIA L4",              Vendor::nvidia,   "sm_89",   32, 24,  48,  58,  99},
    {"rtx4090", "NVIDIA GeForce RTX 4090", Vendor::nvidia,  "sm_89",   32, 24,  72,  128, 99},
    {"h100",    "NVIDIA H100 80GB",       Vendor::nvidia,   "sm_90",   32, 80,  50,  132, 227},
    {"l40s",    "NVIDIA L40S",            Vendor::nvidia,   "sm_89",   32, 44,  96,  142, 99},
    {"rtx5090", "NVIDIA GeForce RTX 5090", Vendor::nvidia,  "sm_120",  32, 32,  96,  170, 99},
    {"b200",    "NVIDIA B200",            Vendor::nvidia,   "sm_100",  32, 178, 126, 148, 227},
    {"mi210",   "AMD Instinct MI210",     Vendor::amd,      "gfx90a",  64, 64,  8,   104, 64},
    {"mi300x",  "AMD Instinct MI300X",    Vendor::amd,      "gfx942",  64, 192, 256, 304, 64},
    {"rx6800",  "AMD Radeon RX 6800",     Vendor::amd,      "gfx1030", 32, 16,  128, 30,  64},
    {"rx7900xtx", "AMD Radeon RX 7900 XTX", Vendor::amd,    "gfx1100", 32, 24,  96,  48,  64},
    {"bi-v150", "Iluvatar BI-V150",       Vendor::iluvatar, "sm_71",   64, 32,  0,   1,   0},
});
// clang-format on

}  // namespace

std::vector<std::string_view> known_device_names() {
  std::vector<std::string_view> keys(kModels.size());
  std::ranges::transform(kModels, keys.begin(), &Model::key);
  return keys;
}

Machine assume_machine(std::string_view list) {
  Machine machine;
  for (const std::string& key : split(list, ',')) {
    const Model& model = kModels.at(choose(key, known_device_names(), "device model"));
    const std::string backend = model.vendor == Vendor::amd ? "hip" : "cuda";
    auto report = std::ranges::find(machine, backend, &BackendReport::name);
    if (report == machine.end()) report = machine.insert(report, {.name = backend});
    const auto index = static_cast<int>(report->devices.size());
    report->devices.push_back({.id = fmt::format("{}:{}", backend, index),
                               .backend = backend,
                               .index = index,
                               .name = std::string(model.name),
                               .vendor = model.vendor,
                               .arch = std::string(model.arch),
                               .is_gpu = true,
                               .runs_simt = true,
                               .warp_size = model.warp_size,
                               .processors = model.processors,
                               .memory_bytes = model.memory_gib << 30U,
                               .cache_bytes = model.cache_mib << 20U,
                               .shared_bytes = model.shared_kib << 10U,
                               .has_events = true,
                               .has_graphs = true,
                               .graphs_wait_for_host = model.vendor == Vendor::amd,
                               .has_managed_memory = true,
                               .has_grid_barrier = true,
                               .clock_ticks_per_s = 1e9,
                               .assumed = true});
    if (model.vendor == Vendor::nvidia) {
      report->devices.back().tensor_core_dtypes =
          tensor_core_dtypes(model.name, std::stoi(std::string(model.arch.substr(3))));
    } else if (model.vendor == Vendor::amd) {
      report->devices.back().tensor_core_dtypes = matrix_core_dtypes(model.arch);
    }
  }
  // Cards of one model are assumed to reach each other.
  for (BackendReport& report : machine) {
    for (DeviceInfo& device : report.devices) {
      device.gpu_count = static_cast<int>(report.devices.size());
      for (const DeviceInfo& other : report.devices) {
        if (&other != &device && other.name == device.name) device.peers.push_back(other.index);
      }
    }
  }
  return machine;
}

}  // namespace gpubench

// What CUDA and HIP say alike about a device.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "backends/driver/call.h"
#include "backends/opening.h"
#include "backends/pci.h"
#include "model/device_info.h"

namespace gpubench::driver {

template <typename Api>
class DeviceQuery {
 public:
  explicit DeviceQuery(int index) : index_(index) { Api::get().DeviceGet(&handle_, index); }

  [[nodiscard]] int handle() const { return handle_; }

  // Zero if the driver does not know it.
  [[nodiscard]] int attribute(int which) const {
    int value = 0;
    const auto id = static_cast<typename Api::Attribute>(which);
    return Api::get().DeviceGetAttribute.attempt(&value, id, handle_) == kSuccess ? value : 0;
  }

  // Leaves the vendor, architecture, UUID and clock to the caller, who also notes what is unknown.
  [[nodiscard]] DeviceInfo describe(int count, const std::string& driver_version) const {
    const Api& api = Api::get();
    std::size_t memory = 0;
    api.DeviceTotalMem.attempt(&memory, handle_);
    DeviceInfo info{.id = fmt::format("{}:{}", Api::kBackend, index_),
                    .backend = Api::kBackend,
                    .index = index_,
                    .name = text(api.DeviceGetName),
                    .pci_address = text(api.DeviceGetPCIBusId),
                    .driver = driver_version,
                    .is_gpu = true,
                    .runs_simt = true,
                    .warp_size = attribute(Api::kWarpSize),
                    .processors = attribute(Api::kMultiprocessorCount),
                    .memory_bytes = static_cast<std::int64_t>(memory),
                    .cache_bytes = attribute(Api::kL2CacheSize),
                    .shared_bytes = attribute(Api::kSharedBytesPerBlock),
                    .max_clock_hz = 1e3 * attribute(Api::kClockKilohertz),
                    .rated_clock_hz = 1e3 * attribute(Api::kClockKilohertz),
                    .gpu_count = count,
                    .peers = find_peers(count),
                    .has_events = api.EventElapsedTime.pointer != nullptr,
                    .has_graphs = api.GraphInstantiateWithFlags.pointer != nullptr,
                    .has_managed_memory = attribute(Api::kManagedMemory) != 0,
                    .has_grid_barrier = attribute(Api::kCooperativeLaunch) != 0 &&
                                        api.LaunchCooperativeKernel.pointer != nullptr};
    find_nearest_processors(info);
    return info;
  }

 private:
  [[nodiscard]] std::string text(const auto& query) const {
    std::array<char, 256> letters{};
    query.attempt(letters.data(), static_cast<int>(letters.size() - 1), handle_);
    return letters.data();
  }

  [[nodiscard]] std::vector<int> find_peers(int count) const {
    std::vector<int> peers;
    for (int other = 0; other < count; ++other) {
      if (other == index_) continue;
      int reachable = 0;
      Api::get().DeviceCanAccessPeer.attempt(&reachable, handle_, DeviceQuery(other).handle());
      if (reachable != 0) peers.push_back(other);
    }
    return peers;
  }

  int index_;
  int handle_ = 0;
};

}  // namespace gpubench::driver

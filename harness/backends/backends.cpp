#include "backends/backends.h"

#include "backends/cpu/cpu_backend.h"
#include "backends/cuda/cuda_backend.h"

namespace gpubench {

Machine list_devices(bool with_gpus) {
  Machine machine;
  if (with_gpus) machine.push_back(list_cuda_devices());
  machine.push_back(list_cpu_devices());
  const std::int64_t host_memory = machine.back().devices.front().host_memory_bytes;
  for (BackendReport& backend : machine) {
    for (DeviceInfo& device : backend.devices) device.host_memory_bytes = host_memory;
  }
  return machine;
}

std::unique_ptr<Device> open_device(const DeviceInfo& info) {
  return info.backend == "cuda" ? open_cuda_device(info) : open_cpu_device(info);
}

}  // namespace gpubench

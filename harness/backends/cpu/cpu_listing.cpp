#include <hwloc.h>
#include <hwy/targets.h>
#include <omp.h>

#include <algorithm>

#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/resource_limits.h"

namespace gpubench {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

// The part of the machine that this process is bound to; null if it cannot be read.
Topology load_topology() {
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) return {nullptr, hwloc_topology_destroy};
  Topology topology(raw, hwloc_topology_destroy);
  // OMP_PROC_BIND narrows this thread's binding to one place, though the team uses them all.
  if (omp_get_proc_bind() == omp_proc_bind_false) {
    hwloc_topology_set_flags(
        raw, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING);
  }
  if (hwloc_topology_load(raw) != 0) topology.reset();
  return topology;
}

// The second and third levels together, since many processors keep a line in only one of them.
std::int64_t outer_cache_bytes(hwloc_topology_t topology) {
  std::int64_t bytes = 0;
  for (const hwloc_obj_type_t level : {HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L4CACHE}) {
    hwloc_obj_t cache = nullptr;
    while ((cache = hwloc_get_next_obj_by_type(topology, level, cache)) != nullptr) {
      if (hwloc_bitmap_iszero(cache->cpuset) == 0) {
        bytes += static_cast<std::int64_t>(cache->attr->cache.size);
      }
    }
  }
  return bytes;
}

const char* model_name(hwloc_topology_t topology) {
  hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
  return package == nullptr ? nullptr : hwloc_obj_get_info_by_name(package, "CPUModel");
}

}  // namespace

BackendReport list_cpu_devices() {
  DeviceInfo cpu{.id = "cpu", .backend = "cpu", .name = "CPU", .vendor = Vendor::cpu};
  cpu.arch = to_lower(hwy::TargetName(hwy::SupportedAndGeneratedTargets().front()));
  if (cpu.arch == "avx3") cpu.arch = "avx512";

  const ResourceLimits limits = read_resource_limits();
  cpu.processors = std::min(omp_get_num_procs(), omp_get_thread_limit());
  if (limits.processors && *limits.processors < cpu.processors) {
    cpu.processors = std::max(1, static_cast<int>(*limits.processors));
  }

  if (const Topology topology = load_topology()) {
    cpu.cache_bytes = outer_cache_bytes(topology.get());
    if (const char* name = model_name(topology.get())) cpu.name = trim(name);
  }
  if (cpu.cache_bytes == 0) {
    cpu.notices.emplace_back("the sizes of its caches could not be read");
  }
  return {.name = "cpu", .state = BackendState::ready, .devices = {cpu}};
}

}  // namespace gpubench

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <omp.h>

#include <algorithm>
#include <map>
#include <set>

#include "device/staging_pool.h"
#include "kernels/builtin.h"
#include "kernels/common/cpu_loop_params.h"
#include "kernels/common/param_specs.h"
#include "kernels/memcpy/args.h"
#include "kernels/memcpy/routes.h"
#include "kernels/memcpy/stream_group.h"
#include "kernels/memcpy/trial.h"
#include "workload/automatic_size.h"

namespace gpubench::memcpy_workload {
namespace {

bool crosses_to_host(const Params& params) {
  return params.is("direction", "h2d") || params.is("direction", "d2h");
}

bool stays_in_one_memory(const Params& params) {
  return params.is("direction", "d2d") || params.is("direction", "h2h");
}

bool uses_host_memory(const Params& params) {
  return crosses_to_host(params) || params.is("direction", "h2h");
}

std::vector<ParamSpec> own_params() {
  ParamSpec host_memory =
      choice_param("host_memory", {"pinned", "pageable", "staged", "managed"},
                   "The host's end; staged is pageable, through our pinned buffers");
  host_memory.may_tune = true;
  return {
      bytes_param("The size of one copy; auto outgrows the cache, and is 64MiB over a host link"),
      choice_param("direction", {"d2d", "h2d", "d2h", "h2h", "peer"},
                   "Within the device, to or from it, within the host, or between GPUs"),
      host_memory,
      engine_param("The driver's copy call (on the CPU, the C library's), or our kernel"),
      mode_param(),
      flag_param("bidirectional", false, "Each copy has an opposite one at the same time"),
      choice_param("count", {kAuto, "payload", "read_write"},
                   "Bytes count once or twice; auto is twice within one memory"),
      gpu_param("src", ParamRole::source_gpu, "The sending GPU, or each; auto is the selected one"),
      gpu_param("dst", ParamRole::destination_gpu,
                "The receiving GPU, or each; for peer, auto is the first other one"),
      choice_param("initiator", {"src", "dst"},
                   "For peer: the sender writes, or the receiver reads"),
      choice_param("pattern", {"single", "one_to_all", "all_to_one", "all"},
                   "The GPUs that copy at the same time"),
      choice_param("timed", {kAuto, "one", "all"},
                   "One flow among the others, or all together; auto is all for peers' patterns"),
      {.name = "numa_node",
       .fallback = kAuto,
       .help = "Where host memory is; auto is the GPU's own node",
       .least = 0,
       .most = 1023,
       .role = ParamRole::numa_node},
      offset_param("src_offset", "Bytes by which the source is misaligned"),
      offset_param("dst_offset", "Bytes by which the destination is misaligned"),
      threads_param(),
  };
}

std::optional<std::string> host_memory_obstacle(const Params& params, const DeviceInfo& device) {
  if (!device.runs_simt) {
    if (!crosses_to_host(params)) return std::nullopt;
    return "h2d and d2h need a GPU: the CPU has one memory, and d2d copies within it";
  }
  const bool managed = params.is("host_memory", "managed");
  if (!crosses_to_host(params) && (managed || params.is("host_memory", "staged"))) {
    return "h2h needs pinned or pageable memory";
  }
  if (managed && !device.has_managed_memory) return device.id + " has no managed memory";
  if (params.is("engine", "kernel") && !managed && !params.is("host_memory", "pinned")) {
    return "a kernel cannot address pageable host memory";
  }
  return std::nullopt;
}

std::optional<Note> find_obstacle(const Params& params, const DeviceInfo& device,
                                  const Needs& needs) {
  if (std::optional<Note> obstacle = route_obstacle(params, device)) return obstacle;
  if (uses_host_memory(params)) {
    if (auto why = host_memory_obstacle(params, device)) return Note{"unsupported", *why};
  }
  if (needs.work.flows > 1 && needs.traits.blocks_host) {
    return Note{"unsupported",
                "copies that make the host wait cannot run at the same time; several flows need "
                "'mode: async' and pinned memory, without Confidential Computing"};
  }
  const std::vector<int>& nodes = device.host_numa_nodes;
  if (params.has("numa_node") && !nodes.empty() &&
      std::ranges::count(nodes, params.integer("numa_node")) == 0) {
    return Note{"no_numa_node", fmt::format("this process has no NUMA node {}; it may use {}",
                                            params.integer("numa_node"), fmt::join(nodes, ", "))};
  }
  return std::nullopt;
}

struct BufferCounts {
  int on_host = 0;
  int on_busiest_gpu = 0;
  std::map<int, int> on_gpu;
};

BufferCounts count_buffers(const Params& params, std::span<const Flow> flows) {
  const bool managed = params.is("host_memory", "managed");
  BufferCounts counts;
  for (const Flow& flow : flows) {
    for (const End& end : {flow.from, flow.to}) {
      counts.on_host += end.on_host ? 1 : 0;
      int& own = counts.on_gpu[end.gpu];
      own += !end.on_host || managed ? 1 : 0;
      counts.on_busiest_gpu = std::max(counts.on_busiest_gpu, own);
    }
  }
  return counts;
}

// Buffers that pass through the cache of a device that is written to. None count where the host's
// link is the limit, or where the cache is a GPU's host's, and so unknown.
double buffers_through_cache(const Params& params, const DeviceInfo& device,
                             std::span<const Flow> flows) {
  if (params.is("direction", "d2d") || !device.runs_simt) return 2;
  if (!params.is("direction", "peer") || flows.empty()) return 0;
  std::set<int> receivers;
  for (const Flow& flow : flows) receivers.insert(flow.to.gpu);
  const std::size_t into_each = flows.size() / receivers.size();
  return static_cast<double>(into_each);
}

std::int64_t automatic_bytes(const Params& params, const DeviceInfo& device) {
  const std::vector<Flow> flows = flows_of(params, device);
  const int allocated = device.runs_simt ? count_buffers(params, flows).on_busiest_gpu : 2;
  return automatic_size({.step = std::int64_t{64} << 20U,
                         .allocated = std::max<double>(allocated, 1),
                         .traffic = buffers_through_cache(params, device, flows)},
                        device);
}

// The busiest GPU's memory stands for that of each.
void count_memory(const Params& params, const DeviceInfo& device, std::span<const Flow> flows,
                  Needs& needs) {
  const BufferCounts counts = count_buffers(params, flows);
  needs.host_bytes = counts.on_host * params.real("bytes");
  needs.device_bytes = counts.on_busiest_gpu * params.real("bytes");
  needs.footprint_bytes = buffers_through_cache(params, device, flows) * params.real("bytes");
  for (const auto& [gpu, count] : counts.on_gpu) {
    if (gpu != device.index) needs.other_gpus.push_back(gpu);
  }
  if (crosses_to_host(params) && params.is("host_memory", "staged")) {
    needs.host_bytes += StagingPool::kBlocks * StagingPool::kBlockBytes;
  }
}

void describe_host_end(const Params& params, const DeviceInfo& device, Needs& needs) {
  if (runs_on_host(params, device)) {
    time_on_host(needs.traits);
    needs.warnings.push_back({"host_cache_unknown",
                              "the host's caches are neither emptied nor compared with this size; "
                              "--device cpu does both"});
    return;
  }
  const bool pinned = params.is("host_memory", "pinned");
  needs.traits.blocks_host = !pinned || device.confidential;
  needs.traits.capturable = pinned;
  needs.traits.batchable = !params.is("host_memory", "managed");
  needs.traits.reaches_host = true;
  if (pinned && device.confidential) {
    needs.warnings.push_back(
        {"confidential_host_memory",
         "under Confidential Computing, pinned memory is reportedly managed memory and transfers "
         "are encrypted; compare this only with other such runs"});
  }
}

void describe_flows(const Params& params, Needs& needs) {
  constexpr std::int64_t kLongEnough = std::int64_t{4} << 20U;
  needs.traits.capturable = false;
  if (params.is("timed", "one")) needs.traits.operations = StreamGroup::kMostRepeats;
  if (params.integer("bytes") >= kLongEnough) return;
  needs.warnings.push_back(
      {"short_flows",
       "flows start some microseconds apart, so copies below 4 MiB may overlap "
       "only in part"});
}

class Memcpy final : public Workload {
 public:
  [[nodiscard]] const WorkloadSchema& schema() const override {
    static const WorkloadSchema kSchema{
        .name = "memcpy",
        .version = 2,
        .version_of_new_defaults = 2,
        .summary = "Copies between the host and a device, within either, or between GPUs",
        .cache = CacheState::cold,
        .image = &memcpy_image(),
        .awkward_cases = R"([
            {bytes: [1, 4099, 300007], direction: [h2d, d2h, d2d, peer], engine: [copy, kernel],
             threads: all},
            {bytes: 300007, direction: [h2d, d2h], host_memory: [pageable, staged, managed]},
            {bytes: 4099, src_offset: 5, dst_offset: 2, engine: [copy, kernel], threads: all},
            {bytes: 4099, direction: [h2d, peer], bidirectional: true, timed: all,
             engine: [copy, kernel]}])",
        .params = with_loop_params(with_shape_params(own_params())),
        .unlisted_params = {{.name = "gpus", .role = ParamRole::gpu_set}}};
    return kSchema;
  }

  void complete(Params& params) const override {
    Workload::complete(params);
    check_shape(params, kUnrolling);
    const std::optional<std::int64_t> src = number_in(params, "src");
    if (params.is("direction", "peer") && src && src == number_in(params, "dst")) {
      throw ParamError("dst", "src and dst are the same GPU; use 'direction: d2d' within one");
    }
  }

  int place(Params& params, const DeviceInfo& selected) const override {
    return place_route(params, selected);
  }

  void resolve(Params& params, const DeviceInfo& device) const override {
    resolve_route(params, device);
    if (params.is("bytes", kAuto)) params.set("bytes", automatic_bytes(params, device));
    const bool on_host = runs_on_host(params, device);
    if (on_host && device.runs_simt) {
      // One, as the driver's call would use. A GPU's `processors` are not the host's.
      resolve_threads(params, {.processors = omp_get_num_procs()}, 1);
    } else {
      resolve_threads(params, device, threads_for_traffic(2 * params.real("bytes")));
    }
    if (on_host || params.is("engine", "copy")) drop_shape(params);
    if (!on_host || params.is("engine", "copy")) {
      drop_loop(params);
    } else if (2 * params.real("bytes") <= static_cast<double>(device.cache_bytes)) {
      prefer_plain_loop(params);
    }
    if (params.is("count", kAuto)) {
      params.set("count", stays_in_one_memory(params) ? "read_write" : "payload");
    }
    if (params.is("numa_node", kAuto) || (!on_host && !uses_host_memory(params))) {
      params.erase("numa_node");
    }
  }

  [[nodiscard]] Needs needs(const Params& params, const DeviceInfo& device) const override {
    const std::vector<Flow> flows = flows_of(params, device);
    const int all = std::max(static_cast<int>(flows.size()), 1);
    const int counted_flows = params.is("timed", "all") ? all : 1;
    const double bytes = params.real("bytes") * counted_flows;
    Needs needs{.work = {.payload_bytes = bytes,
                         .read_bytes = bytes,
                         .written_bytes = bytes,
                         .flows = all,
                         .counted_flows = counted_flows,
                         .convention = params.choice<ByteConvention>("count")},
                .traits = {.reaches_peer = params.is("direction", "peer"),
                           .within_host = params.is("direction", "h2h"),
                           .by_driver = params.is("engine", "copy")}};
    if ((params.is("direction", "d2d") || !device.runs_simt) && counted_flows == 1) {
      needs.work.peak_bytes_per_s = device.peak_bytes_per_s;
    }
    count_memory(params, device, flows, needs);
    if (device.runs_simt && uses_host_memory(params)) describe_host_end(params, device, needs);
    needs.traits.has_background = counted_flows < all;
    if (params.is("mode", "sync")) time_on_host(needs.traits);
    if (all > 1) describe_flows(params, needs);
    if (const std::optional<Note> note = route_warning(params, device))
      needs.warnings.push_back(*note);
    needs.obstacle = find_obstacle(params, device, needs);
    return needs;
  }

  [[nodiscard]] std::unique_ptr<Trial> prepare(const Params& params, Device& device,
                                               Stream& stream) const override {
    return make_trial(params, device, stream);
  }
};

}  // namespace

const Workload& workload() {
  static const Memcpy kWorkload;
  return kWorkload;
}

}  // namespace gpubench::memcpy_workload

// A collective over one node's GPUs. This file has its parameters and counts its work.
//
//   exchange        What each rank sends, and should receive
//   communicators   The calls of NCCL and RCCL
//   trial           The ranks' buffers, which simt_kernels.cu fills and checks
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "kernels/builtin.h"
#include "kernels/collective/communicators.h"
#include "kernels/collective/trial.h"
#include "kernels/common/param_specs.h"

namespace gpubench::collective {
namespace {

std::vector<int> gpus_for(const Params& params, const DeviceInfo& device) {
  std::vector<int> gpus = device.gpus_in_run;
  if (gpus.empty()) {
    gpus.resize(std::max(device.gpu_count, 1));
    std::iota(gpus.begin(), gpus.end(), 0);
  }
  const auto wanted = static_cast<std::size_t>(number_in(params, "ranks").value_or(kMostRanks));
  if (wanted == 1) return {device.index};
  gpus.resize(std::min(gpus.size(), wanted));
  return gpus;
}

std::optional<Note> find_obstacle(const Params& params, const Exchange& exchange,
                                  const DeviceInfo& device) {
  if (device.backend != "cuda" && device.backend != "hip")
    return Note{"unsupported", "a collective needs NVIDIA's or AMD's GPUs"};
  if (exchange.ranks() < params.integer("ranks")) {
    return Note{"peer_absent", fmt::format("this collective needs {} GPUs; found {}",
                                           params.integer("ranks"), exchange.ranks())};
  }
  if (exchange.count == 0) {
    return Note{"unsupported",
                exchange.has_parts()
                    ? fmt::format("{} needs at least 16 bytes for each rank", name_of(exchange.op))
                    : "that is less than one element"};
  }
  return device.assumed ? std::nullopt : absence_of(library_for(device), "no_library", device);
}

constexpr Metric kAlgorithmBandwidth{
    .key = "algorithm_bytes_per_s",
    .heading = "algorithm",
    .unit = MetricUnit::bytes_per_s,
    .formula = [](const MetricInputs& in) { return in.per_second(in.work.payload_bytes); },
    .key_in_expect = "algorithm_bandwidth"};

class Collective final : public Workload {
 public:
  [[nodiscard]] const WorkloadSchema& schema() const override {
    static const WorkloadSchema kSchema{
        .name = "collective",
        .summary = "All-reduce and its kin over one node's GPUs, through NCCL or RCCL",
        .cache = CacheState::warm,
        .awkward_cases = R"([
            {op: [all_reduce, all_gather, reduce_scatter, broadcast, all_to_all], bytes: 4100},
            {op: [all_reduce, all_gather, reduce_scatter], bytes: 4098, dtype: fp16, in_place: true}])",
        .params = {enum_param("op", Op::all_reduce, "A reduction is a sum, and the root is rank 0"),
                   bytes_param(
                       "Of a rank's larger buffer, as nccl-tests' size; auto is up to 1GiB"),
                   dtype_param({"fp32", "fp64", "fp16", "bf16", "int8", "uint8", "int32", "uint32",
                                "int64", "uint64"},
                               "Of the elements"),
                   flag_param("in_place", false,
                              "A rank receives into the buffer that it sends from"),
                   {.name = "ranks",
                    .fallback = kAuto,
                    .help = "How many GPUs take part; auto is all, and needs two",
                    .most = kMostRanks,
                    .is_always_shown = true}},
        .unlisted_params = {{.name = "gpus", .role = ParamRole::gpu_set}},
        .metrics = {kAlgorithmBandwidth}};
    return kSchema;
  }

  void complete(Params& params) const override {
    Workload::complete(params);
    if (params.flag("in_place") && params.is("op", "all_to_all"))
      throw ParamError("in_place", "all_to_all cannot be done in place");
  }

  int place(Params& params, const DeviceInfo& selected) const override {
    return selected.is_gpu ? gpus_for(params, selected).front() : selected.index;
  }

  void resolve(Params& params, const DeviceInfo& device) const override {
    const std::vector<int> gpus = gpus_for(params, device);
    params.set("gpus", fmt::to_string(fmt::join(gpus, ",")));
    if (params.is("ranks", kAuto)) params.set("ranks", std::max<std::int64_t>(std::ssize(gpus), 2));
    if (params.is("bytes", kAuto)) {
      constexpr std::uint64_t kUsual = 1U << 30U;
      const std::uint64_t room = device.memory_bytes > 0 ? device.memory_bytes / 8 : kUsual;
      params.set("bytes", static_cast<std::int64_t>(std::bit_floor(std::min(kUsual, room))));
    }
  }

  [[nodiscard]] Needs needs(const Params& params, const DeviceInfo& device) const override {
    const Exchange exchange = Exchange::from(params);
    const auto bytes = [&](std::int64_t count) {
      return static_cast<double>(exchange.bytes(count));
    };
    const double size = bytes(exchange.count);
    Needs needs{
        .device_bytes = exchange.is_in_place ? size : bytes(exchange.sent() + exchange.received()),
        .other_gpus = exchange.gpus,
        .obstacle = find_obstacle(params, exchange, device),
        // One rank has no bus, and in place nothing to do.
        .work = {.payload_bytes = exchange.ranks() == 1 && exchange.is_in_place ? 0 : size,
                 .bus_bytes = exchange.ranks() == 1 ? 0 : size * exchange.bus_factor(),
                 .convention = ByteConvention::bus},
        .traits = {.reaches_peer = true, .by_driver = true}};
    std::erase(needs.other_gpus, device.index);
    // Its kernels wait for each other across GPUs, so one that a blocker held would stall them all.
    time_on_host(needs.traits);
    return needs;
  }

  [[nodiscard]] std::unique_ptr<Trial> prepare(const Params& params, Device& device,
                                               Stream& stream) const override {
    return make_trial(params, device, stream);
  }
};

}  // namespace

const Workload& workload() {
  static const Collective kWorkload;
  return kWorkload;
}

}  // namespace gpubench::collective

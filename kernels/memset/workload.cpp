#include "kernels/memset/workload.h"

#include <cstring>

#include "kernels/common/guarded_buffer.h"
#include "kernels/common/launch_shapes.h"
#include "kernels/common/mode.h"
#include "kernels/common/thread_count.h"
#include "kernels/memset/args.h"
#include "kernels/memset/cpu_kernel.h"
#include "workload/automatic_size.h"

namespace gpubench::memset_workload {
namespace {

constexpr Unrolling kUnrolling{.few = 4, .many = 8};
// Not zero, which some hardware stores faster than other data.
constexpr std::uint8_t kValue = 0x5a;

Placement placement_for(const Params& params) {
  return {.offset = static_cast<std::size_t>(params.integer("offset")),
          .threads = params.has("threads") ? static_cast<int>(params.integer("threads")) : 0};
}

class FillTrial final : public Trial {
 public:
  FillTrial(const Params& params, Device& device, Stream& stream)
      : stream_(stream),
        waits_(params.is("mode", "sync")),
        buffer_(device, stream, placement_for(params), params.integer("bytes")),
        enqueue_(choose_engine(params, device)) {}

  void launch() override {
    enqueue_();
    if (waits_) stream_.synchronize();
  }

  void poison_outputs() override { buffer_.poison(); }

  Counters check_outputs() override {
    stream_.synchronize();
    buffer_.check(
        [](std::size_t /*offset*/, std::span<std::byte> piece) {
          std::memset(piece.data(), kValue, piece.size());
        },
        "fill");
    return {};
  }

  [[nodiscard]] std::vector<Params> alternatives() const override {
    return kernel_ ? kernel_->alternatives() : std::vector<Params>();
  }
  void choose(const Params& shape) override {
    if (kernel_) kernel_->choose(shape);
  }

 private:
  std::function<void()> choose_engine(const Params& params, Device& device) {
    const FillArgs args{
        .to = buffer_.on(stream_), .bytes = params.integer("bytes"), .value = kValue};
    const bool by_kernel = params.is("engine", "kernel");
    if (!device.info().runs_simt) {
      const auto threads = static_cast<int>(params.integer("threads"));
      const bool around_cache = args.bytes > device.info().cache_bytes;
      if (!by_kernel) return [=] { fill_with_library(args.to, kValue, args.bytes, threads); };
      return [=] { fill_with_vectors(args.to, kValue, args.bytes, threads, around_cache); };
    }
    if (!by_kernel) return [this, args] { stream_.fill(buffer_.place(), kValue, args.bytes); };
    return [this, args,
            &kernel = kernel_.emplace(device, memset_image(), "fill_bytes", kUnrolling, params,
                                      args.bytes / 16)] { kernel.launch(stream_, args); };
  }

  Stream& stream_;
  bool waits_;
  GuardedBuffer buffer_;
  std::optional<ShapedKernel<FillArgs>> kernel_;
  std::function<void()> enqueue_;
};

class Memset final : public Workload {
 public:
  [[nodiscard]] const WorkloadSchema& schema() const override {
    static const WorkloadSchema kSchema{
        .name = "memset",
        .version = 2,
        .version_of_new_defaults = 2,
        .summary = "Fills the device's memory with one byte",
        .cache = CacheState::cold,
        .image = &memset_image(),
        .awkward_cases =
            "[{bytes: [1, 300007], offset: [0, 3], engine: [copy, kernel], threads: all}]",
        .params = with_shape_params({
            {.name = "bytes",
             .type = ParamType::bytes,
             .fallback = kAuto,
             .help = "The size of one fill; auto outgrows the cache",
             .most = 0x1p60,
             .role = ParamRole::size},
            {.name = "engine",
             .type = ParamType::choice,
             .fallback = "copy",
             .help = "The driver's fill call (on the CPU, the C library's), or our kernel",
             .choices = {"copy", "kernel"},
             .may_tune = true,
             .role = ParamRole::implementation},
            mode_param(),
            {.name = "offset",
             .fallback = std::int64_t{0},
             .help = "Bytes by which the start is misaligned",
             .least = 0,
             .most = 1 << 21},
            threads_param(),
        })};
    return kSchema;
  }

  void complete(Params& params) const override {
    Workload::complete(params);
    check_shape(params, kUnrolling);
  }

  void resolve(Params& params, const DeviceInfo& device) const override {
    if (params.is("bytes", kAuto)) {
      params.set("bytes", automatic_size({.step = std::int64_t{256} << 20U, .traffic = 1}, device));
    }
    resolve_threads(params, device, threads_for_traffic(params.real("bytes")));
    if (!device.runs_simt || params.is("engine", "copy")) drop_shape(params);
  }

  [[nodiscard]] Needs needs(const Params& params, const DeviceInfo& device) const override {
    const double bytes = params.real("bytes");
    Needs needs{.device_bytes = bytes,
                .footprint_bytes = bytes,
                .work = {.payload_bytes = bytes,
                         .written_bytes = bytes,
                         .peak_bytes_per_s = device.peak_bytes_per_s},
                .traits = {.by_driver = params.is("engine", "copy")}};
    if (params.is("mode", "sync")) time_on_host(needs.traits);
    return needs;
  }

  [[nodiscard]] std::unique_ptr<Trial> prepare(const Params& params, Device& device,
                                               Stream& stream) const override {
    return std::make_unique<FillTrial>(params, device, stream);
  }
};

}  // namespace

const Workload& workload() {
  static const Memset kWorkload;
  return kWorkload;
}

}  // namespace gpubench::memset_workload

#include "kernels/memcpy/trial.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>

#include "device/staging_pool.h"
#include "kernels/common/cpu_loop_params.h"
#include "kernels/memcpy/cpu_kernel.h"
#include "kernels/memcpy/pattern.h"
#include "kernels/memcpy/routes.h"
#include "kernels/memcpy/stream_group.h"

namespace gpubench::memcpy_workload {
namespace {

Memory host_memory_of(const Params& params) {
  if (params.is("host_memory", "pinned")) return Memory::pinned;
  return params.is("host_memory", "managed") ? Memory::managed : Memory::pageable;
}

class CopyTrial final : public Trial {
 public:
  CopyTrial(const Params& params, Device& device, Stream& stream)
      : params_(params),
        device_(device),
        stream_(stream),
        bytes_(static_cast<std::size_t>(params.integer("bytes"))),
        waits_(params.is("mode", "sync")),
        group_(stream, params.is("timed", "one")) {
    for (const Flow& flow : flows_of(params, device.info())) add_transfer(flow);
    if (runs_on_host(params, device.info())) {
      add_host_lane(transfers_.front());
    } else if (params.is("engine", "kernel")) {
      add_kernel_lanes();
    } else {
      for (Transfer& transfer : transfers_) add_engine_lane(transfer);
    }
  }

  // Once the GPU has touched managed pages they are its own, and copying them crosses no link.
  void reset() override {
    group_.join();
    if (managed_ != nullptr) touch_pages(managed_->host());
  }

  void launch() override {
    group_.launch();
    if (waits_) stream_.synchronize();
  }

  void finish_launches() override { group_.finish_launches(); }
  void end_sample() override { group_.join(); }

  void poison_outputs() override {
    // Here, since the launch shape has been chosen by now.
    if (!outlasted_) outlasted_ = group_.lengthen_background(device_.info().has_events);
    group_.synchronize();
    for (Transfer& transfer : transfers_) transfer.to.poison();
  }

  Counters check_outputs() override {
    group_.synchronize();
    for (std::size_t i = 0; i < transfers_.size(); ++i) {
      transfers_[i].to.check(pattern_for(i), name_of_copy(transfers_[i].flow));
    }
    return {};
  }

  [[nodiscard]] std::vector<Params> alternatives() const override { return ways_; }
  void choose(const Params& way) override {
    if (way.has("strands")) loop_ = loop_of(way);
    for (ShapedKernel<CopyArgs>& kernel : lone_kernels_) kernel.choose(way);
    for (ShapedKernel<TogetherArgs>& kernel : shared_kernels_) kernel.choose(way);
  }

  std::vector<Note> warnings() override {
    if (outlasted_.value_or(true)) return {};
    if (!device_.info().has_events) {
      return {{"overlap_unknown",
               "without an event timer, it is not known whether the other flows lasted as long as "
               "the timed one, so part of this figure may be without their traffic"}};
    }
    return {{"background_ended_early",
             "another flow is so much faster than the timed one that it ended first, so part of "
             "this figure would be without its traffic; try 'timed: all'"}};
  }

 private:
  struct Transfer {
    Flow flow;
    GuardedBuffer from;
    GuardedBuffer to;
  };

  [[nodiscard]] std::string name_of_copy(const Flow& flow) const {
    if (transfers_.size() == 1) return "copy";
    const auto name = [](End end) {
      return end.on_host ? "the host" : fmt::format("GPU {}", end.gpu);
    };
    return fmt::format("copy from {} to {}", name(flow.from), name(flow.to));
  }

  // For filling and checking buffers, and for the device's first lane.
  Stream& first_stream_of(int gpu) {
    Stream*& stream = first_streams_[gpu];
    if (stream == nullptr) stream = gpu == device_.info().index ? &stream_ : &new_stream_of(gpu);
    return *stream;
  }

  Stream& new_stream_of(int gpu) {
    return *streams_.emplace_back(device_.open_other(gpu).make_stream());
  }

  Stream& stream_for_lane(int gpu) {
    return lanes_on_[gpu]++ == 0 ? first_stream_of(gpu) : new_stream_of(gpu);
  }

  GuardedBuffer allocate(End end, const char* offset) {
    Placement placement{.memory = end.on_host ? host_memory_of(params_) : Memory::device,
                        .offset = static_cast<std::size_t>(params_.integer(offset))};
    if (params_.has("numa_node")) placement.numa_node = params_.integer("numa_node");
    if (!device_.info().runs_simt) {
      placement.memory = placement.numa_node ? Memory::pageable : Memory::device;
      placement.threads = static_cast<int>(params_.integer("threads"));
    }
    return {device_.open_other(end.gpu), first_stream_of(end.gpu), placement, bytes_};
  }

  // A copy engine goes through the host unless each end lets the other in.
  void connect(const Flow& flow) {
    if (flow.from.gpu == flow.to.gpu) return;
    for (const auto& [one, other] :
         {std::pair(flow.from.gpu, flow.to.gpu), std::pair(flow.to.gpu, flow.from.gpu)}) {
      Device& device = device_.open_other(one);
      if (std::ranges::count(device.info().peers, other) == 0) {
        throw CaseFailure(Failure::device_unusable,
                          fmt::format("GPU {} has no peer access to GPU {}; choose GPUs that all "
                                      "reach each other with --device",
                                      one, other));
      }
      device.reach(device_.open_other(other));
    }
  }

  void add_transfer(const Flow& flow) {
    connect(flow);
    GuardedBuffer from = allocate(flow.from, "src_offset");
    GuardedBuffer to = allocate(flow.to, "dst_offset");
    from.write(pattern_for(transfers_.size()));
    Transfer& added = transfers_.emplace_back(Transfer{flow, std::move(from), std::move(to)});
    if (host_memory_of(params_) == Memory::managed && flow.from.on_host != flow.to.on_host) {
      managed_ = flow.from.on_host ? &added.from : &added.to;
    }
  }

  void add_host_lane(Transfer& transfer) {
    const CopyArgs args{.to = reinterpret_cast<std::uint8_t*>(transfer.to.host().data()),
                        .from = reinterpret_cast<std::uint8_t*>(transfer.from.host().data()),
                        .bytes = params_.integer("bytes")};
    const auto threads = static_cast<int>(params_.integer("threads"));
    const bool by_kernel = params_.is("engine", "kernel");
    if (by_kernel) {
      ways_ = loops_for(params_);
      loop_ = loop_of(ways_.empty() ? params_ : ways_.front());
    }
    group_.add(stream_, [=, this] {
      stream_.synchronize();  // A GPU's timer must have started.
      by_kernel ? copy_with_vectors(args, threads, loop_) : copy_with_library(args, threads);
    });
  }

  void add_engine_lane(Transfer& transfer) {
    Stream& stream = stream_for_lane(transfer.flow.issuer);
    const BufferOffset to = transfer.to.place();
    const BufferOffset from = transfer.from.place();
    const bool upwards = transfer.flow.from.on_host;
    if (!params_.is("host_memory", "staged") || upwards == transfer.flow.to.on_host) {
      group_.add(stream, [=, &stream, bytes = bytes_] { stream.copy(to, from, bytes); });
      return;
    }
    // The pageable end is taken once, since asking a buffer for it waits for the stream.
    const std::span<std::byte> host = (upwards ? transfer.from : transfer.to).host();
    group_.add(stream, [=, &stream, &pool = pool_.emplace(device_)] {
      upwards ? pool.upload(stream, to, host) : pool.download(stream, host, from);
    });
  }

  void add_kernel_lanes() {
    std::map<int, std::vector<Transfer*>> by_issuer;
    for (Transfer& transfer : transfers_) by_issuer[transfer.flow.issuer].push_back(&transfer);
    for (const auto& [gpu, transfers] : by_issuer) {
      Device& device = device_.open_other(gpu);
      Stream& stream = stream_for_lane(gpu);
      std::vector<CopyArgs> copies;
      for (Transfer* transfer : transfers) {
        copies.push_back(
            {transfer->to.on(stream), transfer->from.on(stream), params_.integer("bytes")});
      }
      if (copies.size() == 1) {
        add_kernel_lane(device, stream, lone_kernels_, "copy_bytes", copies.front(), 1);
      } else {
        Buffer& table = tables_.emplace_back(device.upload(stream, copies));
        const TogetherArgs args{table.on<CopyArgs>(stream), static_cast<unsigned>(copies.size())};
        add_kernel_lane(device, stream, shared_kernels_, "copy_together", args, args.count);
      }
    }
  }

  template <typename Args>
  void add_kernel_lane(Device& device, Stream& stream, std::deque<ShapedKernel<Args>>& kernels,
                       const char* name, const Args& args, std::int64_t copies) {
    const ShapedKernel<Args>& kernel = kernels.emplace_back(
        device, memcpy_image(), name, kUnrolling, params_, params_.integer("bytes") / 16 * copies);
    if (ways_.empty() || &stream == &stream_) ways_ = kernel.alternatives();
    group_.add(stream, [&kernel, &stream, args] { kernel.launch(stream, args); });
  }

  Params params_;
  Device& device_;
  Stream& stream_;
  std::size_t bytes_;
  bool waits_;
  std::vector<std::shared_ptr<Stream>> streams_;
  std::map<int, Stream*> first_streams_;
  std::map<int, int> lanes_on_;
  std::deque<Transfer> transfers_;
  GuardedBuffer* managed_ = nullptr;
  std::optional<StagingPool> pool_;
  std::deque<Buffer> tables_;
  std::deque<ShapedKernel<CopyArgs>> lone_kernels_;
  std::deque<ShapedKernel<TogetherArgs>> shared_kernels_;
  std::vector<Params> ways_;  // Launch shapes, or the CPU's loops.
  CpuLoop loop_;
  StreamGroup group_;
  std::optional<bool> outlasted_;
};

}  // namespace

bool runs_on_host(const Params& params, const DeviceInfo& device) {
  return !device.runs_simt || (params.is("direction", "h2h") && params.is("engine", "copy"));
}

std::unique_ptr<Trial> make_trial(const Params& params, Device& device, Stream& stream) {
  return std::make_unique<CopyTrial>(params, device, stream);
}

}  // namespace gpubench::memcpy_workload

#include <cstddef>

#include "core/random.h"
#include "device/grid.h"
#include "kernels/cache_latency/reference.h"
#include "kernels/cache_latency/trials.h"

namespace gpubench::cache_latency {
namespace {

Buffer allocate_ring(const Params& params, Device& device) {
  Device& holder = params.is("memory", "peer")
                       ? device.open_peer(static_cast<int>(params.integer("src")))
                       : device;
  return holder.allocate(params.is("memory", "host") ? Memory::pinned : Memory::device,
                         static_cast<std::size_t>(params.integer("bytes")));
}

Kernel<ChaseArgs> load_chase(Device& device, bool remote) {
  const std::string entry = remote ? "chase_remote" : "chase_local";
  return device.info().has_clock()
             ? device.load<ChaseArgs>(cache_latency_clock_image(), entry + "_clocked")
             : device.load<ChaseArgs>(cache_latency_image(), entry);
}

class SimtTrial final : public Trial {
 public:
  SimtTrial(const Params& params, Device& device, Stream& stream)
      : device_(device),
        stream_(stream),
        remote_(!params.is("memory", "device")),
        kernel_(load_chase(device, remote_)),
        nodes_(allocate_ring(params, device)),
        lapses_(device.upload(stream, std::vector<Lapse>(kLapsesKept))),
        args_{.ring = make_ring(params, nodes_.on(stream)),
              .lapses = lapses_.on<Lapse>(stream),
              .loads = static_cast<std::uint64_t>(params.integer("loads"))},
        itinerary_(args_.ring, args_.loads),
        cursor_(device.upload(stream, std::vector{itinerary_.starting_cursor()})) {
    args_.cursor = cursor_.on<Cursor>(stream);
    // A launch starts with its multiprocessor's own caches empty. Filling them first costs it one
    // wait for every kBlockThreads nodes, where the chase would wait for each.
    args_.touch_first = !remote_ && args_.ring.nodes <= args_.loads / 2;
    if (params.is("memory", "host")) {
      link_on_host(args_.ring, nodes_.host());
    } else {
      stream.launch(device.load<Ring>(cache_latency_image(), "chase_link"),
                    striding_grid(device.info(), static_cast<std::int64_t>(args_.ring.nodes)),
                    args_.ring);
      stream.launch(device.load<ChaseArgs>(cache_latency_image(), "chase_touch"),
                    {.threads = kBlockThreads}, args_);
    }
    stream.synchronize();
  }

  // The way out of a GPU is longer from some multiprocessors, so they take turns at a remote ring.
  void launch() override {
    const LaunchShape shape{
        .blocks = remote_ ? static_cast<std::uint32_t>(device_.info().processors) : 1,
        .threads = args_.touch_first ? kBlockThreads : 1};
    args_.step = itinerary_.step();
    args_.chasing_block = static_cast<std::uint32_t>(turns_.below(shape.blocks));
    stream_.launch(kernel_, shape, args_);
    itinerary_.count_launch();
  }

  void poison_outputs() override {
    stream_.fill({cursor_, offsetof(Cursor, trail)}, kPoison, sizeof(Cursor::trail));
  }

  Counters check_outputs() override {
    itinerary_.check(stream_.read<Cursor>(cursor_).front());
    return {};
  }

  std::optional<double> cycles_per_second() override {
    // Some wall clocks move in steps of a microsecond.
    constexpr double kShortestSeconds = 200e-6;
    if (!device_.info().has_clock()) return std::nullopt;
    const Totals totals = total_of_latest_launches();
    if (totals.cycles <= 0 || totals.seconds < kShortestSeconds) return std::nullopt;
    return totals.cycles / totals.seconds;
  }

  std::vector<Note> warnings() override {
    if (!remote_ || !may_be_cached()) return {};
    return {{"maybe_cached",
             device_.info().has_clock()
                 ? "these loads were about as fast as hits in the reader's own last-level cache, "
                   "so they may not have left it; try a footprint of 4 x llc"
                 : "the footprint fits in the reader's own cache, and this back end cannot tell "
                   "whether loads went past it; try a footprint of 4 x llc"}};
  }

 private:
  struct Totals {
    double cycles = 0;
    double seconds = 0;
    double loads = 0;
  };

  Totals total_of_latest_launches() {
    Totals totals{
        .loads = static_cast<double>(std::min(itinerary_.launches(), kLapsesKept) * args_.loads)};
    for (const Lapse& lapse : stream_.read<Lapse>(lapses_)) {
      totals.cycles += static_cast<double>(static_cast<std::int64_t>(lapse.cycles));
      totals.seconds += static_cast<double>(lapse.ticks) / device_.info().clock_ticks_per_s;
    }
    return totals;
  }

  double seconds_per_load() {
    const Totals totals = total_of_latest_launches();
    return totals.seconds / totals.loads;
  }

  // Whether a load may skip the reader's caches depends on the driver as well as the instruction.
  // So the same instruction is timed on a few lines of the reader's own memory, which it caches.
  bool may_be_cached() {
    constexpr double kClearlySlower = 1.25;
    const DeviceInfo& info = device_.info();
    const std::uint64_t footprint = args_.ring.nodes * args_.ring.stride;
    if (info.cache_bytes > 0 && footprint >= 2 * static_cast<std::uint64_t>(info.cache_bytes)) {
      return false;
    }
    if (!info.has_clock()) return true;
    SimtTrial own({{"memory", "device"},
                   {"order", "random"},
                   {"bytes", std::int64_t{8192}},
                   {"stride", std::int64_t{128}},
                   {"loads", std::int64_t{4096}}},
                  device_, stream_);
    own.kernel_ = kernel_;
    own.verify();
    return seconds_per_load() < kClearlySlower * own.seconds_per_load();
  }

  Device& device_;
  Stream& stream_;
  bool remote_;
  Kernel<ChaseArgs> kernel_;
  Buffer nodes_;
  Buffer lapses_;
  ChaseArgs args_;
  Itinerary itinerary_;
  Buffer cursor_;
  Random turns_{kDataSeed};
};

}  // namespace

std::unique_ptr<Trial> make_simt_trial(const Params& params, Device& device, Stream& stream) {
  return std::make_unique<SimtTrial>(params, device, stream);
}

}  // namespace gpubench::cache_latency

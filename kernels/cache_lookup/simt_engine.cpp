#include <string>

#include "device/grid.h"
#include "kernels/cache_lookup/engine.h"

namespace gpubench::cache_lookup {
namespace {

class SimtEngine final : public Engine {
 public:
  SimtEngine(const Geometry& geometry, int most_positions, Device& device, Stream& stream)
      : device_(device),
        stream_(stream),
        pool_(load<CacheArgs>("pool_" + std::string(name_of(geometry.format)))) {
    if (geometry.sets == 0) return;
    list_ = load<CacheArgs>("list_entries");
    count_ = load<SortArgs>("count_buckets");
    scan_ = load<SortArgs>("scan_counts");
    deal_ = load<SortArgs>("deal_entries");
    sort_ = load<SortArgs>("sort_buckets");
    fill_ = load<CacheArgs>("fill_sets");
    locate_ = load<CacheArgs>("locate");
    for (Buffer& entries : entries_)
      entries = device.allocate(Memory::device, sizeof(std::uint64_t) * most_positions);
    counts_ = device.allocate(Memory::device,
                              sizeof(std::uint32_t) * kDigits * tiles_for(most_positions));
    totals_ = device.allocate(Memory::device, sizeof(std::uint32_t) * kDigits);
    starts_ = device.allocate(Memory::device, sizeof(std::uint32_t) * kDigits);
  }

  void populate(const CacheArgs& given) override {
    CacheArgs args = given;
    const LaunchShape grid = striding_grid(device_.info(), args.batch.positions);
    args.entries = entries_[0].on<std::uint64_t>(stream_);
    stream_.launch(list_, grid, args);
    args.entries = sort(args.batch.positions, args.entry_for(-1));
    stream_.launch(fill_, grid, args);
  }

  void locate(const CacheArgs& args) override {
    stream_.launch(locate_, striding_grid(device_.info(), args.batch.positions), args);
  }

  void pool(const CacheArgs& args) override {
    const Geometry& geometry = args.geometry;
    const std::int64_t bags =
        geometry.pooling == Pooling::none ? std::max(args.batch.positions, 1) : geometry.bags();
    const auto blocks = ceil_div<std::int64_t>(
        bags * lanes_for_bag(geometry.format, geometry.dim, device_.info().warp_size),
        kPoolThreads);
    stream_.launch(pool_, {.blocks = static_cast<std::uint32_t>(blocks), .threads = kPoolThreads},
                   args);
  }

 private:
  template <typename Args>
  Kernel<Args> load(const std::string& job) {
    return device_.load<Args>(cache_lookup_image(), "cache_" + job);
  }

  [[nodiscard]] int tiles_for(int entries) const {
    return std::max(1, ceil_div(entries, kSortTurns * sort_threads(device_.info().warp_size)));
  }

  // Gives the buffer in which they end.
  std::uint64_t* sort(int entries, std::uint64_t pruned) {
    const int threads = sort_threads(device_.info().warp_size);
    // Small buckets keep more blocks busy, but a pass over one has a fixed cost.
    const std::uint64_t most_buckets = std::clamp(entries / (2 * threads), 2, kDigits - 1);
    unsigned low_bits = 0;
    while ((pruned - 1) >> low_bits >= most_buckets) ++low_bits;
    const SortArgs args{.listed = entries_[0].on<std::uint64_t>(stream_),
                        .dealt = entries_[1].on<std::uint64_t>(stream_),
                        .counts = counts_.on<std::uint32_t>(stream_),
                        .totals = totals_.on<std::uint32_t>(stream_),
                        .starts = starts_.on<std::uint32_t>(stream_),
                        .pruned = pruned,
                        .entries = entries,
                        .tiles = tiles_for(entries),
                        .buckets = static_cast<int>((pruned - 1) >> low_bits) + 1,
                        .low_bits = low_bits};
    const auto blocks = [&](int count) {
      return LaunchShape{.blocks = static_cast<std::uint32_t>(count),
                         .threads = static_cast<std::uint32_t>(threads)};
    };
    stream_.launch(count_, blocks(args.tiles), args);
    stream_.launch(scan_, blocks(args.buckets + 1), args);
    stream_.launch(deal_, blocks(args.tiles), args);
    stream_.launch(sort_, blocks(args.buckets), args);
    return args.after(args.passes());
  }

  Device& device_;
  Stream& stream_;
  Kernel<CacheArgs> pool_;
  Kernel<CacheArgs> list_;
  Kernel<SortArgs> count_;
  Kernel<SortArgs> scan_;
  Kernel<SortArgs> deal_;
  Kernel<SortArgs> sort_;
  Kernel<CacheArgs> fill_;
  Kernel<CacheArgs> locate_;
  std::array<Buffer, 2> entries_;
  Buffer counts_;
  Buffer totals_;
  Buffer starts_;
};

}  // namespace

std::unique_ptr<Engine> make_simt_engine(const Geometry& geometry, int most_positions,
                                         Device& device, Stream& stream) {
  return std::make_unique<SimtEngine>(geometry, most_positions, device, stream);
}

}  // namespace gpubench::cache_lookup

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
    count_ = load<SortArgs>("count_digits");
    scan_ = load<SortArgs>("scan_counts");
    move_ = load<SortArgs>("move_entries");
    fill_ = load<CacheArgs>("fill_sets");
    locate_ = load<CacheArgs>("locate");
    for (Buffer& entries : entries_)
      entries = device.allocate(Memory::device, sizeof(std::uint64_t) * most_positions);
    counts_ = device.allocate(Memory::device,
                              sizeof(std::uint32_t) * kDigits * tiles_for(most_positions));
    totals_ = device.allocate(Memory::device, sizeof(std::uint32_t) * kDigits);
  }

  void populate(const CacheArgs& given) override {
    CacheArgs args = given;
    const LaunchShape grid = striding_grid(device_.info(), args.batch.positions);
    args.entries = entries_[0].on<std::uint64_t>(stream_);
    stream_.launch(list_, grid, args);
    args.entries = sort(args.batch.positions, args.key_bits + bits_below(args.geometry.sets + 1));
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
        bags * lanes_for_bag(geometry, device_.info().warp_size), kPoolThreads);
    stream_.launch(pool_, {.blocks = static_cast<std::uint32_t>(blocks), .threads = kPoolThreads},
                   args);
  }

 private:
  template <typename Args>
  Kernel<Args> load(const std::string& job) {
    return device_.load<Args>(cache_lookup_image(), "cache_" + job);
  }

  [[nodiscard]] int tiles_for(int entries) const {
    return std::max(1, ceil_div(entries, kSortTurns * device_.info().warp_size));
  }

  // Gives the buffer in which they end.
  std::uint64_t* sort(int entries, unsigned bits) {
    auto* from = entries_[0].on<std::uint64_t>(stream_);
    auto* to = entries_[1].on<std::uint64_t>(stream_);
    const int tiles = tiles_for(entries);
    const auto warps = [&](int count) {
      return LaunchShape{
          .blocks = static_cast<std::uint32_t>(ceil_div(count, kSortWarps)),
          .threads = static_cast<std::uint32_t>(kSortWarps * device_.info().warp_size)};
    };
    for (unsigned shift = 0; shift < bits; shift += kDigitBits, std::swap(from, to)) {
      const SortArgs args{.from = from,
                          .to = to,
                          .counts = counts_.on<std::uint32_t>(stream_),
                          .totals = totals_.on<std::uint32_t>(stream_),
                          .entries = entries,
                          .tiles = tiles,
                          .shift = shift};
      stream_.launch(count_, warps(tiles), args);
      stream_.launch(scan_, warps(kDigits), args);
      stream_.launch(move_, warps(tiles), args);
    }
    return from;
  }

  Device& device_;
  Stream& stream_;
  Kernel<CacheArgs> pool_;
  Kernel<CacheArgs> list_;
  Kernel<SortArgs> count_;
  Kernel<SortArgs> scan_;
  Kernel<SortArgs> move_;
  Kernel<CacheArgs> fill_;
  Kernel<CacheArgs> locate_;
  std::array<Buffer, 2> entries_;
  Buffer counts_;
  Buffer totals_;
};

}  // namespace

std::unique_ptr<Engine> make_simt_engine(const Geometry& geometry, int most_positions,
                                         Device& device, Stream& stream) {
  return std::make_unique<SimtEngine>(geometry, most_positions, device, stream);
}

}  // namespace gpubench::cache_lookup

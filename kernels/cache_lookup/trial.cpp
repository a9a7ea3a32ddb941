#include "kernels/cache_lookup/trial.h"

#include <array>
#include <cstring>
#include <functional>

#include "core/dtype.h"
#include "core/heartbeat.h"
#include "core/random.h"
#include "device/grid.h"
#include "kernels/cache_lookup/cpu_kernel.h"
#include "kernels/cache_lookup/reference.h"

namespace gpubench::cache {
namespace {

using RunBatch = std::function<void(const CacheArgs&)>;

// Values lie within +-2, so that the largest bag's sum fits in fp16.
void fill_table(const Geometry& geometry, std::span<std::byte> table) {
  Random random(kDataSeed);
  const auto row_bytes = static_cast<std::size_t>(geometry.row_bytes);
  for (std::size_t row = 0; row < table.size(); row += row_bytes) {
    for (std::size_t i = 0; i < row_bytes; i += sizeof(std::uint64_t)) {
      std::uint64_t word = random.next();
      if (!geometry.quantized) word = (word & 0x8fff8fff8fff8fffU) | 0x3000300030003000U;
      std::memcpy(&table[row + i], &word, std::min(sizeof(word), row_bytes - i));
    }
    if (geometry.quantized) {
      const std::array scale_and_bias{to_fp16(static_cast<float>(random.uniform(0x1p-9, 0x1p-8))),
                                      to_fp16(static_cast<float>(random.uniform(-0.75, 0)))};
      std::memcpy(&table[row], scale_and_bias.data(), kScaleAndBiasBytes);
    }
    if (constexpr std::size_t kRowsPerHeartbeat = 4096; row / row_bytes % kRowsPerHeartbeat == 0) {
      heartbeat();
    }
  }
}

RunBatch load_simt_kernels(const Geometry& geometry, Device& device, Stream& stream) {
  const DeviceInfo& info = device.info();
  const auto stage = [&](const char* entry, std::int64_t threads) {
    return std::pair(device.load<CacheArgs>(cache_lookup_image(), entry),
                     striding_grid(info, threads));
  };
  const std::int64_t warp = info.warp_size;
  const std::array stages{
      stage("cache_find_misses", geometry.positions()),
      stage("cache_insert_misses", geometry.sets * warp),
      stage("cache_locate", geometry.positions()),
      stage(geometry.quantized ? "cache_pool_int8" : "cache_pool_fp16", geometry.bags() * warp)};
  return [stages, &stream](const CacheArgs& args) {
    for (const auto& [kernel, grid] : stages) stream.launch(kernel, grid, args);
  };
}

class CacheTrial final : public Trial {
 public:
  CacheTrial(const Geometry& geometry, std::vector<std::int32_t> traffic, int threads,
             Device& device, Stream& stream)
      : geometry_(geometry), traffic_(std::move(traffic)), stream_(stream) {
    const auto allocate = [&]<typename T>(T*& address, std::int64_t count) {
      Buffer buffer = device.allocate(Memory::device, count * sizeof(T));
      address = buffer.on<T>(stream);
      return buffer;
    };
    const std::int64_t keys = geometry.tables * geometry.rows;
    table_ = device.allocate(Memory::pinned, keys * geometry.row_bytes);
    fill_table(geometry, table_.host());
    args_.geometry = geometry;
    args_.table = table_.on<std::uint8_t>(stream);
    indices_ = device.upload(stream, traffic_);
    lines_ = allocate(args_.lines, geometry.slots() * geometry.row_bytes);
    tags_ = allocate(args_.tags, geometry.slots());
    stamps_ = allocate(args_.stamps, geometry.slots());
    last_seen_ = allocate(args_.last_seen, keys);
    first_miss_ = allocate(args_.first_miss, geometry.sets);
    next_miss_ = allocate(args_.next_miss, geometry.positions());
    locations_ = allocate(args_.locations, geometry.positions());
    output_ = allocate(args_.output, std::int64_t{geometry.bags()} * geometry.dim);
    tally_ = allocate(args_.tally, 1);
    if (device.info().runs_simt) {
      run_batch_ = load_simt_kernels(geometry, device, stream);
    } else {
      run_batch_ = std::bind_front(&CpuCache::run_batch, CpuCache(geometry, threads));
    }
    empty_cache();
  }

  // Timing starts in the steady state, after one pass over the traffic.
  void reset() override {
    while (args_.time < batches()) {
      launch();
      stream_.synchronize();
      heartbeat();
    }
  }

  void launch() override {
    ++args_.time;
    args_.indices = indices_.on<std::int32_t>(stream_) + (latest_batch().data() - traffic_.data());
    run_batch_(args_);
  }

  void poison_outputs() override { stream_.fill(output_, kPoison); }

  Counters check_outputs() override {
    check_pooled(geometry_, table_.host(), latest_batch(), stream_.read<std::uint16_t>(output_));
    return {};
  }

  Counters verify() override {
    empty_cache();
    LruModel model(geometry_);
    while (args_.time < batches()) {
      poison_outputs();
      launch();
      model.run_batch(latest_batch());
      check_outputs();
    }
    const Tally tally = stream_.read<Tally>(tally_).front();
    check_cache(model, tally, stream_.read<std::int64_t>(tags_));
    return to_counters(tally);
  }

 private:
  [[nodiscard]] std::size_t batches() const { return traffic_.size() / geometry_.positions(); }

  [[nodiscard]] std::span<const std::int32_t> latest_batch() const {
    const auto size = static_cast<std::size_t>(geometry_.positions());
    return std::span(traffic_).subspan((args_.time - 1) % batches() * size, size);
  }

  void empty_cache() {
    args_.time = 0;
    for (Buffer* zeroed : {&stamps_, &last_seen_, &tally_}) stream_.fill(*zeroed, 0);
    for (Buffer* vacant : {&tags_, &first_miss_}) stream_.fill(*vacant, 0xff);  // Each reads -1.
    stream_.fill(lines_, kPoison);
  }

  Geometry geometry_;
  std::vector<std::int32_t> traffic_;
  Stream& stream_;
  CacheArgs args_{};
  RunBatch run_batch_;
  Buffer table_;
  Buffer indices_;
  Buffer lines_;
  Buffer tags_;
  Buffer stamps_;
  Buffer last_seen_;
  Buffer first_miss_;
  Buffer next_miss_;
  Buffer locations_;
  Buffer output_;
  Buffer tally_;
};

}  // namespace

std::unique_ptr<Trial> make_trial(const Geometry& geometry, std::vector<std::int32_t> traffic,
                                  int threads, Device& device, Stream& stream) {
  return std::make_unique<CacheTrial>(geometry, std::move(traffic), threads, device, stream);
}

}  // namespace gpubench::cache

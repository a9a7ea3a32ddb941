#include "kernels/cache_lookup/trial.h"

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <map>

#include "core/dtype.h"
#include "core/heartbeat.h"
#include "core/parallel.h"
#include "kernels/cache_lookup/engine.h"
#include "kernels/cache_lookup/reference.h"
#include "kernels/common/check_memo.h"
#include "kernels/common/random_at.h"

namespace gpubench::cache_lookup {
namespace {

// Values lie within +-2 and centre on zero, so that a large bag's sum fits in fp16.
void fill_row(const Geometry& geometry, const Random& random, std::int64_t key, std::byte* row) {
  // The random bits to keep, and those to set, for fp32, fp16, fp8 and codes.
  static constexpr std::array<std::pair<std::uint64_t, std::uint64_t>, 4> kMasks{
      {{0x81ffffff81ffffffU, 0x3e0000003e000000U},
       {0x8fff8fff8fff8fffU, 0x3000300030003000U},
       {0xbfbfbfbfbfbfbfbfU, 0},
       {~std::uint64_t{0}, 0}}};
  const auto [kept, set] =
      kMasks.at(static_cast<std::size_t>(std::min(geometry.format, Format::int8)));
  constexpr int kWordBytes = sizeof(std::uint64_t);
  const bool has_header = header_bytes(geometry.format) != 0;
  const int bytes = geometry.row_bytes;
  std::uint64_t position = key * (ceil_div(bytes, kWordBytes) + (has_header ? 2 : 0));
  for (int at = 0; at < bytes; at += kWordBytes) {
    const std::uint64_t word = (random.at(position++) & kept) | set;
    if (bytes - at >= kWordBytes) {
      std::memcpy(row + at, &word, kWordBytes);
    } else {
      std::memcpy(row + at, &word, bytes - at);
    }
  }
  if (!has_header) return;
  const double range = uniform_at(random, position, 0.5, 1);
  const unsigned largest_code = (1U << static_cast<unsigned>(bits_of(geometry.format))) - 1;
  const std::array scale_and_bias{
      to_fp16(static_cast<float>(range / largest_code)),
      to_fp16(static_cast<float>(-range * uniform_at(random, position + 1, 0.3, 0.7)))};
  std::memcpy(row, scale_and_bias.data(), sizeof(scale_and_bias));
}

void fill_table(const Geometry& geometry, std::span<std::byte> table) {
  const Random random(kDataSeed);
  const auto fill_rows = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t key = begin; key < end; ++key)
      fill_row(geometry, random, key, &table[key * geometry.row_bytes]);
  };
  for_each_chunk(geometry.keys(), grain_for(geometry.row_bytes), fill_rows);
}

// The model's counts at one moment.
struct Progress {
  Tally tally{};
  std::uint64_t unique_rows = 0;

  [[nodiscard]] std::optional<double> hit_rate_since(const Progress& before) const {
    if (unique_rows == before.unique_rows) return std::nullopt;
    return 1 - (static_cast<double>(tally.unique_misses - before.tally.unique_misses) /
                static_cast<double>(unique_rows - before.unique_rows));
  }
  // To be inserted, or to be pooled for an index that found no room.
  [[nodiscard]] double rows_fetched(bool in_populate, bool in_forward) const {
    return static_cast<double>(
        (in_populate ? tally.unique_misses - tally.conflict_unique_misses : 0) +
        (in_forward ? tally.conflict_misses : 0));
  }
};

class CacheTrial final : public Trial {
 public:
  CacheTrial(const Geometry& geometry, Traffic traffic, Phase phase, int threads, Device& device,
             Stream& stream)
      : geometry_(geometry), traffic_(std::move(traffic)), phase_(phase), stream_(stream) {
    geometry.pooling == Pooling::weighted_sum ? add_weights(traffic_) : traffic_.weights.clear();
    args_.geometry = geometry;
    args_.key_bits = bits_below(geometry.keys());
    place_tables(device);
    indices_ = device.upload(stream, traffic_.indices);
    offsets_ = device.upload(stream, traffic_.offsets);
    weights_ = device.upload(stream, traffic_.weights);
    bases_ = {.indices = indices_.on<std::int32_t>(stream),
              .offsets = offsets_.on<std::int32_t>(stream),
              .weights = weights_.on<float>(stream)};

    const auto allocate = [&]<typename T>(T*& address, std::size_t count) {
      Buffer buffer = device.allocate(Memory::device, count * sizeof(T));
      address = buffer.on<T>(stream);
      return buffer;
    };
    const int positions = traffic_.most_positions();
    const std::int64_t outputs = geometry.pooling == Pooling::none ? positions : geometry.bags();
    output_ = device.allocate(Memory::device, outputs * geometry.dim * size_of(output_dtype()));
    args_.output = output_.on(stream);
    if (has_cache()) {
      lines_ = allocate(args_.lines, (geometry.slots() * geometry.row_bytes) + kSlackBytes);
      tags_ = allocate(args_.tags, geometry.slots());
      history_ = geometry.policy == Policy::lru ? allocate(args_.stamps, geometry.slots())
                                                : allocate(args_.uses, geometry.keys());
      locations_ = allocate(args_.locations, positions);
      tally_ = allocate(args_.tally, 1);
    }
    engine_ = device.info().runs_simt ? make_simt_engine(geometry, positions, device, stream)
                                      : make_cpu_engine(geometry, threads);
    empty_cache();
  }

  // Timing starts in the steady state, after one pass over the traffic. The phases before the timed
  // one run here.
  void reset() override {
    while (has_cache() && args_.time < traffic_.batches()) {
      start_batch();
      stream_.synchronize();
      heartbeat();
    }
    if (!starts_batches()) start_batch();
    if (!starts_batches() && phase_ == Phase::forward) engine_->locate(args_);
  }

  void launch() override {
    if (args_.time % kBatchesPerHeartbeat == 0) heartbeat();  // A sample may be a whole trace.
    if (starts_batches()) start_batch();
    if (has_cache() && is_timed(Phase::lookup)) engine_->locate(args_);
    if (is_timed(Phase::forward)) engine_->pool(args_);
  }

  void poison_outputs() override {
    stream_.fill(output_, kPoison);
    stream_.fill(locations_, kNoSlot);
  }

  // The phases after the timed one run here.
  Counters check_outputs() override {
    if (phase_ == Phase::populate) engine_->locate(args_);
    if (has_cache()) {
      read_cache();
      check_cache_serves_batch();
    }
    if (!is_timed(Phase::forward)) engine_->pool(args_);
    check_output();
    return {};
  }

  // The counters are of a pass from an empty cache, and the rates of the pass after it.
  Counters verify() override {
    empty_cache();
    const auto batches = static_cast<double>(traffic_.batches());
    Counters counters{
        {"lookups_per_batch", static_cast<double>(traffic_.indices.size()) / batches}};
    Model model(geometry_);
    const Progress filled =
        verify_batches(model, traffic_.batches() - ceil_div<std::size_t>(traffic_.batches(), 4));
    const Progress first = verify_batches(model, traffic_.batches());
    if (!has_cache()) return counters;
    const Progress second = verify_batches(model, 2 * traffic_.batches());

    counters.merge(to_counters(first.tally));
    const auto fetched = [&](const Progress& by) {
      return by.rows_fetched(is_timed(Phase::populate), is_timed(Phase::forward));
    };
    counters["host_bytes_per_batch"] =
        (fetched(second) - fetched(first)) * geometry_.row_bytes / batches;
    if (const std::optional<double> steady = second.hit_rate_since(first)) {
      counters["hit_rate"] = *steady;
      warn_of_repetition(*steady, first.hit_rate_since(filled).value_or(*steady));
    }
    return counters;
  }

  std::vector<Note> warnings() override {
    std::vector<Note> notes;
    if (repetition_) notes.push_back(*repetition_);
    if (constexpr double kNoticeable = 0.01; traffic_.share_not_zipf > kNoticeable) {
      notes.push_back(
          {"partly_uniform", fmt::format("{:.0f}% of the bags drew too few distinct rows, and are "
                                         "uniform instead; lower 'zipf_alpha' or 'bag_size'",
                                         100 * traffic_.share_not_zipf)});
    }
    return notes;
  }

 private:
  static constexpr std::uint32_t kBatchesPerHeartbeat = 16;
  static constexpr std::uint8_t kNoSlot = 0xfe;  // Bytes of kPoison would read as a miss.

  [[nodiscard]] bool has_cache() const { return geometry_.sets > 0; }
  [[nodiscard]] bool is_timed(Phase phase) const { return phase_ == Phase::all || phase_ == phase; }
  [[nodiscard]] bool starts_batches() const { return is_timed(Phase::populate) || !has_cache(); }
  [[nodiscard]] Dtype output_dtype() const {
    return geometry_.wide_output ? Dtype::fp32 : Dtype::fp16;
  }
  [[nodiscard]] std::size_t latest() const { return (args_.time - 1) % traffic_.batches(); }

  void place_tables(Device& device) {
    const std::size_t bytes = (geometry_.keys() * geometry_.row_bytes) + kSlackBytes;
    // The CPU has one memory, and its own kind gets huge pages.
    const bool one_memory = !device.info().runs_simt;
    table_ = device.allocate(one_memory ? Memory::device : Memory::pinned, bytes);
    host_table_ = one_memory ? std::span(table_.on(stream_), bytes) : table_.host();
    if (one_memory) touch_pages(host_table_);  // Near this thread, whichever ones fill it.
    std::ranges::fill(host_table_.last(kSlackBytes), std::byte{0});
    fill_table(geometry_, host_table_);
    args_.table = table_.on<std::uint8_t>(stream_);
    if (has_cache() || one_memory) return;
    device_table_ = device.allocate(Memory::device, bytes);
    stream_.copy_and_wait(device_table_, table_, bytes);
    args_.table = device_table_.on<std::uint8_t>(stream_);
  }

  void empty_cache() {
    args_.time = 0;
    for (Buffer* zeroed : {&history_, &tally_}) stream_.fill(*zeroed, 0);
    stream_.fill(tags_, 0xff);  // Each reads -1.
    stream_.fill(lines_, kPoison);
  }

  void start_batch() {
    ++args_.time;
    args_.batch = traffic_.batch_at(latest(), bases_);
    if (has_cache()) engine_->populate(args_);
  }

  // Up to that time. A few of the batches are pooled, and the cache is then held to the model.
  Progress verify_batches(Model& model, std::size_t until) {
    constexpr std::size_t kPooledInPass = 4;
    while (args_.time < until) {
      start_batch();
      const bool pooled =
          args_.time == until || latest() % ceil_div(traffic_.batches(), kPooledInPass) == 0;
      if (pooled) poison_outputs();
      if (has_cache()) {
        engine_->locate(args_);
        stream_.synchronize();
        heartbeat();
      }
      if (!pooled) continue;
      if (has_cache()) {
        read_cache();
        check_against(model);
        check_cache_serves_batch();
      }
      engine_->pool(args_);
      check_output();
    }
    return progress_[until];
  }

  void read_cache() {
    read_into(found_tally_, stream_, tally_);
    read_into(found_tags_, stream_, tags_);
    read_into(found_locations_, stream_, locations_);
  }

  // The model runs only if it has not yet vouched for this state at this time.
  void check_against(Model& model) {
    state_memo_.check(args_.time, {bytes_of(found_tally_), bytes_of(found_tags_)}, [&] {
      while (model.tally().calls < args_.time)
        model.run_batch(traffic_.batch(model.tally().calls % traffic_.batches()));
      check_cache(model, found_tally_.front(), found_tags_);
      progress_[args_.time] = {model.tally(), model.unique_rows()};
    });
  }

  void check_cache_serves_batch() {
    if (const std::uint64_t calls = found_tally_.front().calls; calls != args_.time) {
      throw CaseFailure(
          Failure::wrong_result,
          fmt::format("wrong result: the cache took {} of {} batches", calls, args_.time));
    }
    locations_memo_.check(args_.time, {bytes_of(found_tags_), bytes_of(found_locations_)}, [&] {
      check_locations(geometry_, traffic_.batch(latest()), found_tags_, found_locations_);
    });
  }

  void check_output() {
    read_into(found_output_, stream_, output_);
    output_memo_.check(latest(), {found_output_}, [&] {
      check_pooled(geometry_, host_table_, traffic_.batch(latest()),
                   decode(found_output_, output_dtype()));
    });
  }

  void warn_of_repetition(double steady, double when_new) {
    if (steady - when_new <= std::clamp(0.15 * when_new, 0.01, 0.05)) return;
    repetition_ = {
        "short_traffic",
        fmt::format(
            "the traffic repeats after {}, and then hits {:.0f}% of its rows, where its last "
            "quarter hit {:.0f}% when it was new; endless traffic may hit less, so use more "
            "batches",
            traffic_.batches() == 1 ? "1 batch" : fmt::format("{} batches", traffic_.batches()),
            100 * steady, 100 * when_new)};
  }

  Geometry geometry_;
  Traffic traffic_;
  Phase phase_;
  Stream& stream_;
  CacheArgs args_{};
  Batch bases_{};
  std::optional<Note> repetition_;
  Buffer table_;
  std::span<std::byte> host_table_;
  Buffer device_table_;
  Buffer indices_;
  Buffer offsets_;
  Buffer weights_;
  Buffer lines_;
  Buffer tags_;
  Buffer history_;  // Stamps, or counts of uses.
  Buffer locations_;
  Buffer output_;
  Buffer tally_;
  std::unique_ptr<Engine> engine_;
  std::vector<Tally> found_tally_;
  std::vector<std::int64_t> found_tags_;
  std::vector<std::int32_t> found_locations_;
  std::vector<std::byte> found_output_;
  CheckMemo state_memo_;                      // By time.
  CheckMemo locations_memo_;                  // By time.
  CheckMemo output_memo_;                     // By batch.
  std::map<std::size_t, Progress> progress_;  // At each time that the cache was checked.
};

}  // namespace

std::unique_ptr<Trial> make_trial(const Geometry& geometry, Traffic traffic, Phase phase,
                                  int threads, Device& device, Stream& stream) {
  return std::make_unique<CacheTrial>(geometry, std::move(traffic), phase, threads, device, stream);
}

}  // namespace gpubench::cache_lookup

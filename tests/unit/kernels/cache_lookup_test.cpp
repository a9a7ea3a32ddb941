#include <numeric>
#include <set>

#include "core/dtype.h"
#include "kernels/builtin.h"
#include "kernels/cache_lookup/engine.h"
#include "kernels/cache_lookup/reference.h"
#include "kernels/cache_lookup/trial.h"
#include "workload_fixture.h"

namespace gpubench::test {
namespace {

using cache_lookup::Geometry;
using testing::ElementsAre;
using testing::HasSubstr;
using Indices = std::vector<std::int32_t>;

Params small_case(const Params& changes = {}) {
  return with({{"tables", 3},
               {"rows", 50},
               {"dim", 9},
               {"batch", 5},
               {"bag_size", 3},
               {"sets", 3},
               {"ways", 7},
               {"batches", 4}},
              changes);
}

// Eight int8 values in each row, and one set.
Geometry one_set(int ways, int tables, int batch,
                 cache_lookup::Policy policy = cache_lookup::Policy::lru) {
  return {.rows = 1000,
          .tables = tables,
          .dim = 8,
          .batch = batch,
          .sets = 1,
          .ways = ways,
          .row_bytes = 16,
          .format = cache_lookup::Format::int8,
          .policy = policy};
}

class CacheLookup : public OnEachDevice {
 protected:
  // As many ways as a warp has lanes, which is 32 for the CPU.
  [[nodiscard]] int lanes() const { return device->info().warp_size; }

  // The device's counters after `traffic`, which verification also holds the model to.
  void expect_tally(const Geometry& geometry, int bag_size, const Indices& indices,
                    const cache_lookup::Tally& tally) {
    const auto traffic = cache_lookup::Traffic::in_equal_bags(indices, geometry.bags(), bag_size);
    for (const int threads : thread_counts()) {
      EXPECT_THAT(cache_lookup::make_trial(geometry, traffic, cache_lookup::Phase::all, threads,
                                           *device, *stream)
                      ->verify(),
                  testing::IsSupersetOf(cache_lookup::to_counters(tally)));
    }
  }
};

TEST_P(CacheLookup, PoolsRowsOfAwkwardWidths) {
  constexpr std::array kPoolings{"sum", "weighted_sum", "mean", "none"};
  std::size_t turn = 0;
  for (const auto& [dtype, in_a_byte] :
       {std::pair("fp32", 1), {"fp16", 1}, {"fp8", 1}, {"int8", 1}, {"int4", 2}, {"int2", 4}}) {
    // Around a lane's words, the CPU's vectors, and all that a warp reads at once.
    for (const int bytes : {1, 3, 12, 13, 16, 33, 131, 796, 7}) {
      verify(cache_lookup::workload(), small_case({{"dim", bytes * in_a_byte},
                                                   {"dtype", dtype},
                                                   {"pooling", kPoolings.at(turn % 4)},
                                                   {"output_dtype", turn % 5 < 2 ? "fp32" : "fp16"},
                                                   {"bag_size", turn % 7 == 0 ? 37 : 5},
                                                   {"tables", 2},
                                                   {"batch", 2},
                                                   {"batches", 1},
                                                   {"backing", "device"}}));
      ++turn;
    }
    verify(cache_lookup::workload(), small_case({{"dim", 36}, {"dtype", dtype}, {"batches", 1}}));
  }
}

TEST_P(CacheLookup, TakesPrunedIndicesAndEmptyBags) {
  // Two tables of two bags. The second batch has no index at all, and the third only pruned ones.
  const cache_lookup::Traffic traffic{.indices = {4, -1, 4, -1, 7, -1, -1},
                                      .offsets = {0, 0, 3, 5, 5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2},
                                      .starts = {0, 5, 5, 7}};
  for (const cache_lookup::Pooling pooling :
       {cache_lookup::Pooling::mean, cache_lookup::Pooling::none}) {
    Geometry geometry = one_set(4, 2, 2);
    geometry.pooling = pooling;
    EXPECT_THAT(
        cache_lookup::make_trial(geometry, traffic, cache_lookup::Phase::all, 2, *device, *stream)
            ->verify(),
        testing::IsSupersetOf(cache_lookup::to_counters({3, 7, 3 + 0 + 1, 2, 0, 0})));
  }
}

TEST_P(CacheLookup, EachPhaseMovesThroughTheBatchesAndIsChecked) {
  for (const char* phase : {"populate", "lookup", "forward"}) {
    const std::unique_ptr<Trial> trial =
        prepare(cache_lookup::workload(), small_case({{"phase", phase}, {"batches", 2}}));
    trial->poison_outputs();
    for (int sample = 0; sample < 3; ++sample) {
      trial->reset();
      trial->launch();
    }
    EXPECT_NO_THROW(trial->check_outputs()) << phase;
    if (std::string_view(phase) == "populate") continue;
    trial->poison_outputs();
    trial->reset();
    EXPECT_THROW(trial->check_outputs(), CaseFailure) << phase;
  }
}

TEST_P(CacheLookup, CountsLfuAsWorkedOutOnPaper) {
  const Indices traffic{
      9, 9, 3, 5,  // 9 and then 3, the lower of two equals, go in; 5 is left out once.
      7, 9, 9, 9,  // 7 ties with 3, and so evicts it.
      7, 5, 5, 1,  // 5 has three uses and evicts this batch's hit, 7; 1 is too rare for 9.
  };
  expect_tally(one_set(2, 1, 2, cache_lookup::Policy::lfu), 2, traffic,
               {.calls = 3,
                .requested_indices = 12,
                .unique_indices = 3 + 2 + 3,
                .unique_misses = 3 + 1 + 2,
                .conflict_unique_misses = 1 + 0 + 1,
                .conflict_misses = 1 + 0 + 2});
}

TEST_P(CacheLookup, FollowsTheModelThroughHitsEvictionsAndConflicts) {
  for (const auto& [sets, ways] : {std::pair(13, 1),
                                   {1, lanes()},
                                   {3, 7},
                                   {std::max(1, 64 / lanes()), lanes() - 1},
                                   {11, 5}}) {
    SCOPED_TRACE(fmt::format("{} sets of {}", sets, ways));
    const int batch = ways > 32 ? 19 : 11;
    const Params params = small_case({{"sets", sets}, {"ways", ways}, {"batch", batch}});
    verify(cache_lookup::workload(),
           with(params, {{"policy", "lfu"}, {"zipf_alpha", 1.1}, {"reuse", 0.2}}));
    Counters counters = verify(cache_lookup::workload(), params);
    EXPECT_EQ(counters["requested_indices"], 4 * 3 * batch * 3);
    // The traffic has to reach every path for the comparison to mean something.
    EXPECT_LT(counters["unique_indices"], counters["requested_indices"]);
    EXPECT_LT(counters["unique_misses"], counters["unique_indices"]);
    EXPECT_GT(counters["unique_misses"] - counters["conflict_unique_misses"], sets * ways);
    EXPECT_GT(counters["conflict_unique_misses"], 0);
  }
}

TEST_P(CacheLookup, HandlesExtremeShapes) {
  verify(cache_lookup::workload(),
         {{"tables", 1}, {"rows", 1}, {"dim", 1}, {"batch", 1}, {"bag_size", 1}});
  verify(cache_lookup::workload(), small_case({{"sets", 1}, {"ways", 1}}));
  verify(cache_lookup::workload(), small_case({{"tables", 1}, {"batch", 1}, {"bag_size", 300}}));
  verify(cache_lookup::workload(),
         {{"tables", 2}, {"rows", 40}, {"batch", 3}, {"load_factor", 1.0}});
  if (!device->info().runs_simt)
    verify(cache_lookup::workload(), small_case({{"ways", 67}, {"sets", 1}}));
}

TEST_P(CacheLookup, StridesOverMoreWorkThanTheGridHolds) {
  DeviceInfo small = device->info();
  small.processors = 1;  // 2048 threads.
  stream.reset();
  device = open_device(small);
  stream = device->make_stream();
  verify(
      cache_lookup::workload(),
      small_case({{"rows", 300}, {"batch", 37}, {"bag_size", 19}, {"sets", 71}, {"batches", 2}}));
}

// The lowest keys fill several of the sort's tiles, in one bucket.
TEST_P(CacheLookup, SortsABatchThatCrowdsIntoOneBucket) {
  constexpr int kBags = 100;
  // With 16 lanes, it is cheap to have more tiles than a block has threads too.
  const int bag_size = lanes() == 16 ? 2000 : 125;
  Geometry geometry = one_set(4, 1, kBags);
  geometry.rows = 1 << 17;
  Indices traffic(std::size_t{kBags} * bag_size);
  for (std::size_t i = 0; i < traffic.size(); ++i) {
    const std::uint64_t range = i % 16 == 1 ? geometry.rows : 600;
    traffic[i] = i % 4 == 0 ? -1 : static_cast<int>(cache_lookup::hash_key(i) % range);
  }
  const std::set distinct(traffic.begin(), traffic.end());
  const std::int32_t last_inserted = *std::next(distinct.begin(), 4);
  const std::uint64_t left_out =
      std::ranges::count_if(traffic, [&](std::int32_t index) { return index > last_inserted; });
  expect_tally(
      geometry, bag_size, traffic,
      {1, traffic.size(), distinct.size(), distinct.size() - 1, distinct.size() - 5, left_out});
}

TEST_P(CacheLookup, CountsATinyCaseAsWorkedOutOnPaper) {
  const Indices traffic{
      5, 3, 9, 9,  // Three misses for two ways: 3 and 5 go in, and 9 is left out twice.
      5, 5, 5, 5,  // A hit, which leaves 3 the oldest.
      7, 7, 7, 7,  // 7 evicts 3.
      5, 5, 5, 1,  // 5 hits although it is the oldest, so 1 evicts 7.
      7, 1, 5, 7,  // Two hits fill the set, and 7 is left out twice.
  };
  expect_tally(one_set(2, 1, 2), 2, traffic,
               {.calls = 5,
                .requested_indices = 20,
                .unique_indices = 3 + 1 + 1 + 2 + 3,
                .unique_misses = 3 + 0 + 1 + 1 + 1,
                .conflict_unique_misses = 2,
                .conflict_misses = 4});
}

// The next two have the inputs and the figures of FBGEMM's test_nbit_uvm_cache_stats.
TEST_P(CacheLookup, CountsRepeatedBatchesAsFbgemmDoes) {
  constexpr std::uint64_t kRepeats = 3;
  Indices traffic;
  for (const Indices& batch : {Indices{1, 1, 3, 4}, Indices{2, 1, 3, 4}, Indices{5, 6, 7, 8}}) {
    for (std::uint64_t i = 0; i < kRepeats; ++i) std::ranges::copy(batch, back_inserter(traffic));
  }
  expect_tally(one_set(lanes(), 2, 2), 1, traffic,
               {3 * kRepeats, 12 * kRepeats, 11 * kRepeats, 8, 0, 0});
}

TEST_P(CacheLookup, CountsConflictsAsFbgemmDoes) {
  constexpr int kBags = 17;
  for (const std::uint64_t extra : {0, 1, 10}) {
    const std::uint64_t keys = lanes() + extra;
    Indices traffic(kBags * keys);
    for (std::size_t i = 0; i < traffic.size(); ++i) traffic[i] = static_cast<int>(i % keys);
    expect_tally(one_set(lanes(), 1, kBags), static_cast<int>(keys), traffic,
                 {1, kBags * keys, keys, keys, extra, kBags * extra});
  }
}

// A kernel that assumes 32 lanes would leave half of 64 ways unused.
TEST_P(CacheLookup, EveryLaneServesAWayOfItsOwn) {
  const auto ways = static_cast<std::uint64_t>(lanes());
  Indices traffic(3 * ways);
  for (std::uint64_t i = 0; i < ways; ++i) {
    traffic[i] = static_cast<int>(i);                      // They fill the set,
    traffic[ways + i] = static_cast<int>(ways - 1 - i);    // are all found again,
    traffic[(2 * ways) + i] = static_cast<int>(ways + i);  // and are all replaced.
  }
  expect_tally(one_set(lanes(), 1, 1), lanes(), traffic, {3, 3 * ways, 3 * ways, 2 * ways, 0, 0});
}

TEST_P(CacheLookup, VerifyingAgainStartsFromAnEmptyCache) {
  const std::unique_ptr<Trial> trial = prepare(cache_lookup::workload(), small_case());
  const Counters first = trial->verify();
  trial->launch();
  EXPECT_EQ(trial->verify(), first);
}

TEST_P(CacheLookup, AnOutputThatWasNotWrittenIsCaught) {
  EXPECT_THAT(complaint_without_a_launch(cache_lookup::workload(), small_case()),
              HasSubstr("index 0 of the batch was located in"));
  EXPECT_THAT(
      complaint_without_a_launch(cache_lookup::workload(), small_case({{"backing", "device"}})),
      HasSubstr("table 0, sample 0, column 0 pooled to"));
}

GPUBENCH_TEST_ON_EACH_DEVICE(CacheLookup);

TEST(CacheModel, HashesAsFbgemmDoes) { EXPECT_EQ(cache_lookup::hash_key(1), 0xb456bcfc34c2cb2cU); }

TEST(CacheModel, TheCheckFindsAWrongCounterOrResident) {
  cache_lookup::Model model(one_set(2, 1, 1));
  model.run_batch(cache_lookup::Traffic::in_equal_bags({5, 3, 9}, 1, 3).batch(0));
  ASSERT_THAT(model.tags(), ElementsAre(3, 5));
  const auto complaint = [&](const cache_lookup::Tally& tally,
                             const std::vector<std::int64_t>& tags) {
    return failure_from(Failure::wrong_result,
                        [&] { cache_lookup::check_cache(model, tally, tags); });
  };
  EXPECT_THAT(complaint(model.tally(), {3, 9}), HasSubstr("slot 1 holds key 9, not 5"));
  for (const auto counter :
       {&cache_lookup::Tally::calls, &cache_lookup::Tally::requested_indices,
        &cache_lookup::Tally::unique_indices, &cache_lookup::Tally::unique_misses,
        &cache_lookup::Tally::conflict_unique_misses, &cache_lookup::Tally::conflict_misses}) {
    cache_lookup::Tally tally = model.tally();
    ++(tally.*counter);
    EXPECT_THAT(complaint(tally, model.tags()), HasSubstr("the counter"));
  }
}

TEST(CacheModel, PoolsInt8RowsInFbgemmsLayout) {
  // Each row is a scale, a bias and two codes; each table has two rows.
  const auto row = [](float scale, float bias, int first, int second) {
    return std::array{to_fp16(scale), to_fp16(bias),
                      static_cast<std::uint16_t>(first | second << 8)};
  };
  const std::array table{row(0.5, -1, 2, 255), row(2, 0, 1, 3), row(1, 10, 0, 1), row(1, 0, 7, 8)};
  Geometry geometry{.rows = 2,
                    .tables = 2,
                    .dim = 2,
                    .batch = 2,
                    .row_bytes = 6,
                    .format = cache_lookup::Format::int8};
  auto traffic = cache_lookup::Traffic::in_equal_bags({0, 1, 1, 1, 0, 0, 0, 1}, 4, 2);
  const auto check = [&](const std::vector<float>& pooled) {
    cache_lookup::check_pooled(geometry, std::as_bytes(std::span(table)), traffic.batch(0), pooled);
  };
  EXPECT_NO_THROW(check({2, 132.5, 20, 22, 4, 12, 17, 19}));
  EXPECT_THROW(check({2, 132.5, 4, 12, 20, 22, 17, 19}), CaseFailure);  // By table, not by sample.
  geometry.pooling = cache_lookup::Pooling::mean;
  EXPECT_NO_THROW(check({1, 66.25, 10, 11, 2, 6, 8.5, 9.5}));
  traffic.indices.back() = -1;  // It still counts in the divisor.
  EXPECT_NO_THROW(check({1, 66.25, 10, 11, 2, 6, 5, 5.5}));
  geometry.pooling = cache_lookup::Pooling::weighted_sum;
  traffic.weights = {2, 0, 1, -1, 0.5, 0.5, 3, 9};
  EXPECT_NO_THROW(check({0, 253, 10, 11, 0, 0, 30, 33}));
}

TEST(CacheModel, DecodesNarrowRowsAsFbgemmDoes) {
  const auto traffic = cache_lookup::Traffic::in_equal_bags({0}, 1, 1);
  const auto check = [&](cache_lookup::Format format, const std::vector<std::uint8_t>& row,
                         const std::vector<float>& values) {
    const Geometry geometry{.rows = 1,
                            .tables = 1,
                            .dim = static_cast<int>(values.size()),
                            .batch = 1,
                            .format = format,
                            .wide_output = true};
    cache_lookup::check_pooled(geometry, std::as_bytes(std::span(row)), traffic.batch(0), values);
  };
  // A scale of 2 and a bias of -1, and then the lowest bits first.
  EXPECT_NO_THROW(check(cache_lookup::Format::int4, {0, 0x40, 0, 0xbc, 0xf1}, {1, 29}));
  EXPECT_NO_THROW(
      check(cache_lookup::Format::int2, {0, 0x40, 0, 0xbc, 0b11'10'01'00}, {-1, 1, 3, 5}));
  EXPECT_NO_THROW(
      check(cache_lookup::Format::fp8, {0x38, 0xbc, 0x01, 0x7f}, {1, -1.5, 0x1p-9, 480}));
  EXPECT_THROW(check(cache_lookup::Format::int4, {0, 0x40, 0, 0xbc, 0xf1}, {29, 1}), CaseFailure);
}

TEST(CacheTraffic, FollowsZipfsLawAndReusesItsShare) {
  const Geometry geometry{.rows = 100'000, .tables = 1, .batch = 20'000};
  std::map<std::int32_t, double> draws;
  for (const std::int32_t row : cache_lookup::generate_traffic(geometry, {1, 1, 2.0, 0}).indices)
    ++draws[row];
  std::vector<double> shares;
  shares.reserve(draws.size());
  for (const auto& [row, count] : draws) shares.push_back(count / 20'000);
  std::ranges::sort(shares, std::greater());
  EXPECT_NEAR(shares[0], 0.608, 0.01);  // 6 / pi^2
  EXPECT_NEAR(shares[1], 0.608 / 4, 0.01);

  const Indices bag =
      cache_lookup::generate_traffic({.rows = 1000, .tables = 1, .batch = 1}, {1, 30, 1.1, 0})
          .indices;
  EXPECT_EQ(std::set(bag.begin(), bag.end()).size(), 30);
  const Indices ring = cache_lookup::generate_traffic(geometry, {8, 1, 0, 0.25}).indices;
  for (const auto neighbour : {ring.begin() + 20'000, ring.end() - 20'000}) {
    EXPECT_NEAR(std::inner_product(ring.begin(), ring.begin() + 20'000, neighbour, 0, std::plus(),
                                   std::equal_to()),
                5000, 8);
  }
}

TEST(CacheCheck, FindsAnyOneValueThatIsOffByFourPlaces) {
  ExposedTrial trial(cache_lookup::workload(), small_case({{"dtype", "fp16"}, {"threads", 1}}));
  trial->verify();
  const std::span<std::byte> output = trial.buffer_of(std::size_t{2} * 3 * 5 * 9);
  for (std::size_t i = 0; i < output.size(); i += 2) {
    // Sums that cancel are held to the rounding of their terms instead.
    if (std::abs(decode(output.subspan(i, 2), Dtype::fp16).front()) < 0.01) continue;
    output[i] ^= std::byte{4};
    EXPECT_THAT(trial.complaint(), HasSubstr(fmt::format("column {} pooled to", i / 2 % 9)));
    output[i] ^= std::byte{4};
  }
}

TEST(CacheCheck, FindsThatAHitWasServedFromADamagedLine) {
  ExposedTrial trial(cache_lookup::workload(), small_case({{"batches", 1}, {"threads", 1}}));
  trial->verify();
  std::ranges::fill(trial.buffer_of((std::size_t{3} * 7 * (4 + 9)) + cache_lookup::kSlackBytes),
                    std::byte{0});
  trial->launch();
  EXPECT_THAT(trial.complaint(), HasSubstr("pooled to"));
}

TEST(CacheWork, WaysComeFromTheWarpAndSetsFromTheLoadFactor) {
  for (const int lanes : {32, 64}) {
    const DeviceInfo gpu{.runs_simt = true, .warp_size = lanes};
    const Params params = resolved(cache_lookup::workload(),
                                   {{"tables", 2}, {"rows", 1000}, {"load_factor", 0.1}}, gpu);
    EXPECT_EQ(params.integer("ways"), lanes);
    EXPECT_EQ(params.integer("sets"), lanes == 32 ? 7 : 4);
    const Params wide = resolved(cache_lookup::workload(), {{"ways", 64}}, gpu);
    EXPECT_EQ(cache_lookup::workload().needs(wide, gpu).obstacle.has_value(), lanes == 32);
  }
}

TEST(CacheWork, FollowsFbgemmsFormulaAndCoversWhatIsAllocated) {
  const Params written = small_case({{"dtype", "fp16"}, {"rows", 5000}, {"threads", 1}});
  const Needs needs = cache_lookup::workload().needs(
      resolved(cache_lookup::workload(), written, cpu_info()), cpu_info());
  // B * sum(D) * (L * weight bytes + output bytes)
  EXPECT_EQ(needs.work.read_bytes + needs.work.written_bytes, 5 * (3 * 9) * ((3 * 2) + 2));
  const double allocated = ExposedTrial(cache_lookup::workload(), written).allocated_bytes();
  EXPECT_GE(needs.device_bytes + needs.host_bytes, allocated);
  EXPECT_LE(needs.device_bytes + needs.host_bytes, 1.1 * allocated);
}

}  // namespace
}  // namespace gpubench::test

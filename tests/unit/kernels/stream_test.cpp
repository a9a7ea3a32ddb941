#include <cstring>
#include <set>

#include "kernels/builtin.h"
#include "kernels/stream/reference.h"
#include "workload_fixture.h"

namespace gpubench::test {
namespace {

using stream_workload::Array;
using stream_workload::Op;
using stream_workload::Problem;
using testing::HasSubstr;

constexpr std::array kOps{"copy", "mul", "add", "triad", "dot"};
constexpr std::array kDtypes{Dtype::fp64, Dtype::fp32, Dtype::fp16, Dtype::bf16};

Params case_of(const char* op, Dtype dtype, std::size_t bytes) {
  return {{"op", op},
          {"dtype", std::string(name_of(dtype))},
          {"bytes", static_cast<std::int64_t>(bytes)}};
}

class StreamOps : public OnEachDevice {};

TEST_P(StreamOps, AreExactInEveryTypeAtAwkwardSizes) {
  for (const char* op : kOps) {
    for (const Dtype dtype : kDtypes) {
      // One element; less than a CPU's step; and a GPU's tile, with some words and elements more.
      for (const std::size_t bytes : {size_of(dtype), std::size_t{126}, std::size_t{17'022}}) {
        verify(stream_workload::workload(), case_of(op, dtype, bytes));
      }
    }
  }
}

TEST_P(StreamOps, AreExactInEveryWayThatIsSearched) {
  // A GPU's grid then has to stride, and the CPU's data is out of cache.
  DeviceInfo small = device->info();
  small.processors = 1;
  small.cache_bytes = 1;
  stream.reset();
  device = open_device(small);
  stream = device->make_stream();
  for (const auto& [op, dtype] : {std::pair{"copy", Dtype::fp16}, std::pair{"mul", Dtype::bf16},
                                  std::pair{"triad", Dtype::fp64}, std::pair{"dot", Dtype::fp32}}) {
    const auto trial =
        prepare(stream_workload::workload(), with(case_of(op, dtype, 140'030), {{"threads", 3}}));
    EXPECT_GE(trial->alternatives().size(), 4) << op;
    for (const Params& way : trial->alternatives()) {
      trial->choose(way);
      EXPECT_NO_THROW(trial->verify()) << op << ' ' << describe(way);
    }
  }
}

TEST_P(StreamOps, TakeTheWayThatASuiteGives) {
  // Warps that are no power of two in number, and blocks and strands that have nothing to do.
  const Params way{{"block_threads", 448},  {"blocks", 7},   {"words_per_thread", 4},
                   {"stores", "streaming"}, {"strands", 16}, {"prefetch", 100}};
  for (const char* op : {"add", "dot"}) {
    const Params params = with(case_of(op, Dtype::fp32, 70'004), way);
    EXPECT_TRUE(prepare(stream_workload::workload(), params)->alternatives().empty());
    verify(stream_workload::workload(), params);
  }
}

TEST_P(StreamOps, ALaunchThatDidNotHappenIsCaught) {
  for (const char* op : kOps) {
    EXPECT_THAT(
        complaint_without_a_launch(stream_workload::workload(), case_of(op, Dtype::fp32, 100)),
        testing::ContainsRegex("25 fp32 elements, (element 0|the sum) is -?nan"));
  }
}

GPUBENCH_TEST_ON_EACH_DEVICE(StreamOps);

// Where the trial puts each array in its buffer on the CPU, and the guard after it.
constexpr std::array<std::size_t, 3> kStarts{4096, 5440, 6784};
constexpr std::size_t kGuard = 4096;

std::span<std::byte> buffer_of(ExposedTrial& trial, Array array, std::size_t bytes) {
  return trial.buffer_of(kStarts.at(static_cast<std::size_t>(array)) + bytes + kGuard);
}

TEST(StreamCheck, FindsTheLeastBitOfAnyElementAndAStoreOutside) {
  constexpr std::size_t kBytes = (std::size_t{1} << 20U) + 24;
  constexpr std::size_t kStart = kStarts[2];
  for (const Dtype dtype : {Dtype::fp64, Dtype::bf16}) {
    ExposedTrial trial(stream_workload::workload(),
                       with(case_of("triad", dtype, kBytes), {{"threads", 1}}));
    trial->verify();
    const std::span<std::byte> out = buffer_of(trial, Array::out, kBytes);
    const auto complaint_at = [&](std::size_t place) {
      out[place] ^= std::byte{1};
      const std::string complaint = trial.complaint();
      out[place] ^= std::byte{1};
      return complaint;
    };
    const std::size_t size = size_of(dtype);
    EXPECT_THAT(complaint_at(kStart), HasSubstr("element 0 is"));
    EXPECT_THAT(complaint_at(kStart + kBytes - size),
                HasSubstr(fmt::format("element {} is", (kBytes / size) - 1)));
    EXPECT_THAT(complaint_at(kStart - 1), HasSubstr("before the output"));
    EXPECT_THAT(complaint_at(kStart + kBytes), HasSubstr("after the output"));
  }
}

TEST(StreamCheck, FindsOneElementOrOneTileThatDotLeftOut) {
  constexpr std::size_t kBytes = std::size_t{1} << 20U;
  for (const Dtype dtype : kDtypes) {
    for (const std::size_t dropped : {size_of(dtype), std::size_t{8192}}) {
      ExposedTrial trial(stream_workload::workload(),
                         with(case_of("dot", dtype, kBytes), {{"threads", 1}}));
      std::memset(&buffer_of(trial, Array::y, kBytes)[kStarts[1] + kBytes - dropped], 0, dropped);
      trial->poison_outputs();
      trial->launch();
      EXPECT_THAT(trial.complaint(), HasSubstr("the sum is")) << name_of(dtype) << dropped;
    }
  }
}

std::vector<double> values_of(const Problem& problem, Array array, std::size_t offset) {
  std::vector<std::byte> piece(4096);
  generate(problem, array, offset, piece);
  std::vector<double> values;
  for (std::size_t at = 0; at < piece.size(); at += size_of(problem.dtype)) {
    values.push_back(stream_workload::element_at(std::span(piece).subspan(at), problem.dtype));
  }
  return values;
}

TEST(StreamData, VariesIsNeverZeroAndDoesNotRepeatAfter4GiB) {
  for (const Dtype dtype : kDtypes) {
    const Problem problem{.op = Op::triad, .dtype = dtype, .bytes = std::size_t{8} << 30U};
    const std::vector<double> x = values_of(problem, Array::x, 0);
    EXPECT_GE(std::set(x.begin(), x.end()).size(), 128);
    EXPECT_THAT(x, testing::Not(testing::Contains(0)));
    EXPECT_NE(x, values_of(problem, Array::y, 0));
    EXPECT_NE(x, values_of(problem, Array::x, std::size_t{4} << 30U));
  }
}

TEST(StreamData, GivesTheResultsThatTheManualStates) {
  for (const auto& [op, of_x, of_y] : {std::tuple{Op::copy, 1, 0}, std::tuple{Op::mul, 3, 0},
                                       std::tuple{Op::add, 1, 1}, std::tuple{Op::triad, 1, 3}}) {
    const Problem problem{.op = op, .dtype = Dtype::fp64, .bytes = 4096};
    EXPECT_EQ(values_of(problem, Array::out, 0).back(),
              (of_x * values_of(problem, Array::x, 0).back()) +
                  (of_y * values_of(problem, Array::y, 0).back()));
  }
}

TEST(StreamData, ShrinksSoThatALongDotStaysExact) {
  for (const std::size_t bytes :
       {std::size_t{1} << 20U, std::size_t{1} << 29U, std::size_t{1} << 37U}) {
    const Problem problem{.op = Op::dot, .dtype = Dtype::fp32, .bytes = bytes};
    const double most = std::ranges::max(values_of(problem, Array::x, 0));
    EXPECT_GE(most, 2);
    EXPECT_LE(8 * most * most * std::sqrt(problem.elements()), 0x1p24);
  }
}

TEST(StreamWork, CountsTheWholeElementsOfEachArray) {
  const DeviceInfo gpu{.runs_simt = true, .peak_bytes_per_s = 1e12};
  constexpr std::size_t kBytes = std::size_t{5} << 30U;
  for (const auto& [op, read, written, flops] :
       {std::tuple{"copy", 1, 1, 0}, std::tuple{"mul", 1, 1, 1}, std::tuple{"add", 2, 1, 1},
        std::tuple{"triad", 2, 1, 2}, std::tuple{"dot", 2, 0, 2}}) {
    const Params params =
        resolved(stream_workload::workload(), case_of(op, Dtype::fp64, kBytes + 7), gpu);
    const Needs needs = stream_workload::workload().needs(params, gpu);
    EXPECT_EQ(params.integer("bytes"), kBytes);
    EXPECT_EQ(needs.work.read_bytes, read * kBytes);
    EXPECT_EQ(needs.work.written_bytes, written * kBytes);
    EXPECT_EQ(needs.work.flop_count, flops * kBytes / 8);
    EXPECT_EQ(needs.footprint_bytes, needs.work.counted_bytes());
    EXPECT_EQ(needs.work.peak_bytes_per_s, 1e12);
  }
}

TEST(StreamWork, DeclaresAllThatItAllocates) {
  for (const char* op : kOps) {
    const Params written = case_of(op, Dtype::fp32, 1000);
    const Params params = resolved(stream_workload::workload(), written, cpu_info());
    EXPECT_EQ(stream_workload::workload().needs(params, cpu_info()).device_bytes,
              ExposedTrial(stream_workload::workload(), written).allocated_bytes());
  }
}

}  // namespace
}  // namespace gpubench::test

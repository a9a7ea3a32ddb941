// Other tools' results as a terminal shows them, and as their versions differ.
#include <fmt/format.h>

#include "core/files.h"
#include "formats/reading.h"

namespace gpubench::test {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

std::string threaded(std::string_view context, double microseconds, double bytes_per_s) {
  return fmt::format(R"({{"context": {{{}}}, "benchmarks": [{{"name": "a/real_time/threads:8",
      "real_time": {}, "time_unit": "us", "bytes_per_second": {}}}]}})",
                     context, microseconds, bytes_per_s);
}

TEST(GoogleBenchmarkVersions, TheSameRunOfEightThreadsReadsAlike) {
  for (const std::string& text :
       {threaded("", 125, 8e9), threaded(R"("library_version": "v1.8.5")", 125, 8e9),
        threaded(R"("library_version": "1.9.0")", 1000, 1e9),
        threaded(R"("library_version": "v1.9.4-dirty")", 1000, 1e9),
        threaded(R"("library_version": "v1.9.5")", 1000, 8e9)}) {
    const Results results = results_of(text);
    EXPECT_THAT(samples_of(results, 0), ElementsAre(DoubleEq(1e-3))) << text;
    EXPECT_EQ(results.plan.cases[0].work.counted_bytes(), 1e6) << text;
    EXPECT_EQ(results.plan.cases[0].params.text("thread_time"), "as in 1.9.0") << text;
  }
}

TEST(GoogleBenchmarkVersions, AnUnknownVersionComparesOnlyWithItsLike) {
  for (const std::string version : {"", "v0.0.0", "v1.8.5-7-g1234abcd"}) {
    const Results results =
        results_of(threaded(fmt::format(R"("library_version": "{}")", version), 125, 8e9));
    const Case& item = results.plan.cases.at(0);
    EXPECT_THAT(samples_of(results, 0), ElementsAre(125e-6));
    EXPECT_EQ(item.params.text("thread_time"), "as in version '" + version + "'");
    EXPECT_THAT(item.warnings.at(0).message, HasSubstr("version is '" + version + "'"));
  }
}

TEST(GoogleBenchmarkVersions, ADeviationAloneIsNoTime) {
  const Results results = results_of(R"({"benchmarks": [
      {"name": "a/8/manual_time_stddev", "real_time": 1500}, {"name": "b_cv", "real_time": 0.1}]})");
  ASSERT_EQ(results.plan.cases.size(), 2);
  EXPECT_EQ(results.plan.cases[0].id, "a/8/manual_time");
  EXPECT_THAT(results.plan.cases[0].reason.value_or(Note{}).message, HasSubstr("'stddev'"));
  EXPECT_THAT(samples_of(results, 0), ElementsAre());
  EXPECT_THAT(samples_of(results, 1), ElementsAre());
}

TEST(PrintedResults, JsonMayHaveALogAroundIt) {
  const std::string json =
      "{\n \"context\": {},\n \"benchmarks\": [{\"name\": \"a\", \"real_time\": 5000}]\n}\n";
  for (const std::string& text :
       {"Using device {0}\n" + json, "[info] x\n" + json + "Done\n", json + "Done\n"}) {
    EXPECT_THAT(samples_of(results_of(text), 0), ElementsAre(5e-6)) << text;
  }
  EXPECT_THAT(error_from([&] { results_of("banner\n" + json + "banner\n" + json); }),
              HasSubstr("line 6"));
}

TEST(PrintedResults, NvbenchsCountersAreKept) {
  const Results results = results_of(R"json({"devices": [{"id": 0}],
      "benchmarks": [{"name": "a", "states": [
      {"device": 0,
       "summaries": {"Average GPU Time (Cold)": {"value": {"value": "1e-4"}},
                     "L2 Cache Hit Rate (HW)": {"value": {"value": "0.25"}},
                     "Element Throughput": {"value": {"value": "2e10"}}}},
      {"device": 0,
       "summaries": [{"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": "1e-4"}]},
                     {"tag": "nv/cold/bw/item_rate", "data": [{"name": "value", "value": "3e10"}]},
                     {"tag": "probes", "data": [{"name": "value", "value": "7"}]},
                     {"tag": "mode", "data": [{"name": "value", "type": "string", "value": "x"}]}]}
      ]}]})json");
  EXPECT_EQ(results.measurements.at(0).counters,
            (Counters{{"items_per_second", 2e10}, {"l2_hit_rate", 0.25}}));
  EXPECT_EQ(results.measurements.at(1).counters,
            (Counters{{"items_per_second", 3e10}, {"probes", 7}}));
}

std::string markdown() { return read_file(data_path("results") / "nvbench.md", 10'000); }

TEST(PrintedResults, NvbenchsTables) {
  const Results results = results_of(markdown());
  const std::vector<Case>& cases = results.plan.cases;
  ASSERT_EQ(cases.size(), 4);
  EXPECT_EQ(cases[0].id, "sleep/Time=0.0003");
  EXPECT_EQ(cases[0].measure.timer, TimerKind::host);
  EXPECT_THAT(samples_of(results, 0), ElementsAre(DoubleEq(355e-6)));

  EXPECT_EQ(cases[1].id, "copy/N=1048576/T=unsigned int");
  EXPECT_THAT(samples_of(results, 1), ElementsAre(DoubleEq(100e-6)));
  EXPECT_EQ(cases[1].work.counted_bytes(), 8e6);
  const Scatter scatter = results.measurements[1].scatter.value_or(Scatter{});
  EXPECT_EQ(scatter.samples, 400);
  EXPECT_DOUBLE_EQ(scatter.relative_deviation, 0.004);
  EXPECT_THAT(results.measurements[1].counters,
              ElementsAre(Pair("items_per_second", 2e10), Pair("l2_hit_rate", DoubleEq(0.25))));
  EXPECT_EQ(results.device_of(cases[1]).name, "Example GPU");
  EXPECT_EQ(results.device_of(cases[1]).peak_bytes_per_s, 320e9);

  EXPECT_EQ(cases[2].id, "copy/N=1048576/T=F64");
  EXPECT_EQ(cases[2].status, Status::failed);
  EXPECT_EQ(cases[3].status, Status::skipped);
}

TEST(PrintedResults, NvbenchsColumnsAreFoundByTheirHeadings) {
  const Results results = results_of(
      "## a\n### [2] GPU\n| N | Batch GPU | GPU Time | CPU Time |\n| 4 | 1 us | 2 ms | 3 s |\n");
  EXPECT_EQ(results.plan.cases.at(0).id, "a/N=4");
  EXPECT_EQ(results.plan.devices.at(0).id, "cuda:2");
  EXPECT_THAT(samples_of(results, 0), ElementsAre(2e-3));
}

TEST(PrintedResults, ATableInDoubtIsRefused) {
  const auto refusal = [](const std::string& text) {
    return error_from([&] { results_of(text); });
  };
  const std::string table = "| N | GPU Time |\n| 4 | 2.000 ms |\n";
  EXPECT_THAT(refusal("## a\n" + table), HasSubstr("names its GPU"));
  EXPECT_THAT(refusal("## a\n### [0] A\n" + table + "| 8 | 2.0"), HasSubstr("line 5"));
  EXPECT_THAT(refusal("## a\n### [0] A\n" + table + "| 8 | 2,0 ms |"), HasSubstr("'2,0 ms'"));
  EXPECT_THAT(refusal("## a\n### [0] A\n" + table + "### [0] B\n" + table),
              HasSubstr("two models"));
}

}  // namespace
}  // namespace gpubench::test

#include "formats/reading.h"

namespace gpubench::test {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;

Results google(const std::string& rows, const std::string& context = "") {
  return results_of(R"({"context": {)" + context + R"(}, "benchmarks": [)" + rows + "]}");
}

std::vector<std::string> ids_of(const Results& results) {
  std::vector<std::string> ids(results.plan.cases.size());
  std::ranges::transform(results.plan.cases, ids.begin(), &Case::id);
  return ids;
}

std::string code_of(const Case& item) { return item.reason.value_or(Note{}).code.text(); }

Scatter scatter_at(const Results& results, std::size_t index) {
  return results.measurements.at(index).scatter.value_or(Scatter{});
}

TEST(GoogleBenchmarkReader, ARepetitionIsARoundInSeconds) {
  const Results results = google(R"(
      {"name": "b", "family_index": 1, "real_time": 2, "time_unit": "ms"},
      {"name": "a/8", "family_index": 0, "real_time": 5, "time_unit": "us", "hits": 1},
      {"name": "b", "family_index": 1, "real_time": 3, "time_unit": "s"},
      {"name": "b", "family_index": 2, "real_time": 7},
      {"name": "b_mean", "family_index": 1, "run_name": "b", "aggregate_name": "mean", "real_time": 9},
      {"name": "a_BigO", "big_o": "N"}, {"name": "a_RMS", "rms": 0.1})");
  EXPECT_THAT(ids_of(results), ElementsAre("a/8", "b", "b/#2"));
  EXPECT_THAT(samples_of(results, 0), ElementsAre(5e-6));
  EXPECT_THAT(samples_of(results, 1), ElementsAre(2e-3, 3));
  EXPECT_THAT(samples_of(results, 2), ElementsAre(7e-9));
  EXPECT_EQ(results.measurements[1].rounds.size(), 2);
  EXPECT_EQ(results.measurements[0].counters, (Counters{{"hits", 1}}));
  EXPECT_EQ(results.plan.cases[0].benchmark, "a");
  EXPECT_TRUE(results.imported() && results.complete);
}

TEST(GoogleBenchmarkReader, OldFilesMarkAggregatesOnlyByName) {
  const Results results = google(R"(
      {"name": "a", "real_time": 1}, {"name": "a", "real_time": 3},
      {"name": "a_mean", "real_time": 2}, {"name": "a_stddev", "real_time": 1.4},
      {"name": "running_mean", "real_time": 4},
      {"name": "c/repeats:7_mean", "real_time": 10, "iterations": 900},
      {"name": "c/repeats:7_stddev", "real_time": 1, "iterations": 900})");
  EXPECT_THAT(ids_of(results), ElementsAre("a", "running_mean", "c/repeats:7"));
  EXPECT_THAT(samples_of(results, 0), ElementsAre(1e-9, 3e-9));
  EXPECT_EQ(scatter_at(results, 2).samples, 7);
  EXPECT_DOUBLE_EQ(scatter_at(results, 2).relative_deviation, 0.1);
}

TEST(GoogleBenchmarkReader, ErrorsFailAndWhatHasNoTimeIsSkipped) {
  const Results results = google(R"(
      {"name": "a", "real_time": 1},
      {"name": "a", "real_time": 0, "error_occurred": true, "error_message": "a \"NaN\" came"},
      {"name": "b", "real_time": 0, "skipped": true, "skip_message": "no GPU"},
      {"name": "c", "real_time": 0}, {"name": "d", "real_time": -NaN},
      {"name": "e", "real_time": 1, "x": Infinity, "y": -inf, "bytes_per_second": nan})");
  const std::vector<Case>& cases = results.plan.cases;
  EXPECT_EQ(cases.at(0).status, Status::failed);
  EXPECT_EQ(cases[0].reason, (Note{"fault", "a \"NaN\" came"}));
  EXPECT_THAT(samples_of(results, 0), ElementsAre());
  EXPECT_EQ(cases.at(1).reason, (Note{"skipped", "no GPU"}));
  EXPECT_EQ(code_of(cases.at(2)), "no_time");
  EXPECT_EQ(code_of(cases.at(3)), "no_time");
  EXPECT_EQ(cases.at(4).status, Status::ok);
  EXPECT_EQ(cases[4].work.counted_bytes(), 0);
}

TEST(GoogleBenchmarkReader, BytesFollowTheClockThatTheRateUsed) {
  const Results results = google(R"(
      {"name": "a", "real_time": 400, "cpu_time": 100, "bytes_per_second": 1e9},
      {"name": "a/manual_time", "real_time": 400, "cpu_time": 100, "bytes_per_second": 1e9})");
  EXPECT_EQ(results.plan.cases.at(0).work.counted_bytes(), 100);
  EXPECT_EQ(results.plan.cases.at(1).work.counted_bytes(), 400);
}

TEST(GoogleBenchmarkReader, DatesSortAsOursDo) {
  const std::string row = R"({"name": "a", "real_time": 1})";
  EXPECT_EQ(google(row, R"("date": "2024-03-01T01:30:00+02:00")").context.date,
            "2024-02-29T23:30:00Z");
  EXPECT_EQ(google(row, R"("date": "2018-05-23 08:22:37")").context.date, "2018-05-23T08:22:37");
}

TEST(GoogleBenchmarkReader, RefusesWhatItCannotKnow) {
  EXPECT_THAT(error_from([] { google(R"({"name": "a", "real_time": 1, "time_unit": "ps"})"); }),
              HasSubstr("benchmarks[0].time_unit has an unknown value 'ps'"));
  EXPECT_THAT(error_from([] { google("", R"("json_schema_version": 2)"); }),
              HasSubstr("version 2"));
}

Results nvbench(const char* file) {
  return read_results(data_path("results") / file, builtin_workloads());
}

TEST(NvbenchReader, GroupsStatesByDeviceAndKeepsRepeatsApart) {
  const Results results = nvbench("nvbench.json");
  EXPECT_THAT(ids_of(results),
              ElementsAre("copy/N=1024/T=F32", "copy/N=1024/T=F32/repeat=2", "wait/Time=0.0003",
                          "wait/Time=1", "wait/Time=2", "wait/Time=3", "copy/N=1024/T=F32"));
  ASSERT_EQ(results.plan.devices.size(), 2);
  EXPECT_EQ(results.device_of(results.plan.cases[6]).name, "Second GPU");
  EXPECT_EQ(results.plan.devices[1].id, "cuda:2");
  EXPECT_EQ(results.plan.devices[0].arch, "sm_75");
}

TEST(NvbenchReader, PrefersColdGpuTime) {
  const Results results = nvbench("nvbench.json");
  EXPECT_THAT(samples_of(results, 0), ElementsAre(2e-6));
  EXPECT_EQ(scatter_at(results, 0).samples, 500);
  EXPECT_EQ(scatter_at(results, 0).relative_deviation, 0.02);
  EXPECT_EQ(results.plan.cases[0].work.counted_bytes(), 8192);
  EXPECT_EQ(results.plan.cases[0].measure.cache, CacheState::cold);
  // Its deviation is infinite.
  EXPECT_FALSE(results.measurements[1].scatter);
  // It has only a batch.
  EXPECT_THAT(samples_of(results, 2), ElementsAre(3.1e-4));
  EXPECT_EQ(results.plan.cases[2].measure.cache, CacheState::warm);
}

TEST(NvbenchReader, AnErrorIsAFailureThoughItIsWrittenAsASkip) {
  const std::vector<Case> cases = nvbench("nvbench.json").plan.cases;
  EXPECT_EQ(cases.at(3).reason, (Note{"skipped", "Too long."}));
  EXPECT_EQ(cases.at(4).status, Status::failed);
  EXPECT_EQ(code_of(cases[4]), "fault");
  EXPECT_EQ(code_of(cases.at(5)), "no_time");
}

TEST(NvbenchReader, TheOldLayoutGivesTheSameCase) {
  const Results results = nvbench("nvbench-2021.json");
  EXPECT_THAT(ids_of(results), ElementsAre("copy/N=1024/T=F32"));
  EXPECT_THAT(samples_of(results, 0), ElementsAre(DoubleEq(2e-6)));
  EXPECT_EQ(scatter_at(results, 0).samples, 500);
  EXPECT_EQ(results.plan.cases[0].work.counted_bytes(), 8192);
}

// `kind` is the middle of the tag of the state's time.
std::string nvbench_state(const std::string& device, const std::string& kind) {
  return R"({"devices": [{"id": 0}], "benchmarks": [{"name": "a", "states": [{"device": )" +
         device + R"(, "summaries": [{"tag": "nv/)" + kind +
         R"(/mean", "data": [{"name": "value", "value": "1e-4"}]}]}]}]})";
}

TEST(NvbenchReader, ACpuOnlyStateIsOnTheCpuWhateverDeviceItNames) {
  for (const char* device : {"0", "32767", "-1204", "null"}) {
    const Results results = results_of(nvbench_state(device, "cpu_only/time/cpu"));
    EXPECT_EQ(results.plan.devices.at(0).id, "cpu") << device;
  }
  const Results skipped = results_of(R"({"devices": [{"id": 0}], "benchmarks": [
      {"name": "a", "devices": null, "states": [{"device": 0, "is_skipped": true}]}]})");
  EXPECT_EQ(skipped.plan.devices.at(0).id, "cpu");
}

TEST(NvbenchReader, AGpuTimeNeedsItsDevice) {
  EXPECT_EQ(results_of(nvbench_state("0", "cold/time/gpu")).plan.devices.at(0).id, "cuda:0");
  for (const char* device : {"null", "NaN"}) {
    EXPECT_THAT(refusal_of(nvbench_state(device, "cold/time/gpu")),
                HasSubstr("states[0] lacks 'device'"));
  }
  EXPECT_THAT(refusal_of(nvbench_state("-1", "cold/time/gpu")), HasSubstr("must be from 0"));
  EXPECT_THAT(refusal_of(nvbench_state("1", "cold/time/gpu")), HasSubstr("that 'devices' lacks"));
}

TEST(NvbenchReader, RefusesANewerFormat) {
  EXPECT_THAT(
      refusal_of(
          R"({"meta": {"version": {"json": {"major": 2}}}, "benchmarks": [{"states": []}]})"),
      HasSubstr("version 2 of nvbench's format"));
}

TEST(Importers, WhatWasImportedSurvivesOurOwnFormat) {
  for (const char* file :
       {"nvbench.json", "google-benchmark.json", "google-benchmark-aggregates.json"}) {
    const std::string text =
        json_of(read_results(data_path("results") / file, builtin_workloads()));
    EXPECT_EQ(json_of(results_of(text)), text) << file;
  }
}

}  // namespace
}  // namespace gpubench::test

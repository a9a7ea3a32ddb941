#include "formats/reading.h"
#include "results/figures.h"
#include "results/selection.h"
#include "workload/roles.h"

namespace gpubench::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// No more than the first published description of the format had.
constexpr const char* kSparse = R"({
  "format": "gpubench-results", "version": 1, "complete": true,
  "context": {"host": "node7", "date": "2026-12-25T10:00:00Z", "gpubench": "0.1.0"},
  "devices": [{"id": "cuda:0", "backend": "cuda", "name": "Tesla T4", "arch": "sm_75"}],
  "cases": [{
    "id": "rnn/batch=4/dtype=bf16", "benchmark": "rnn", "workload": "rnn_relu", "device": "cuda:0",
    "params": {"batch": 4, "dtype": "fp16", "input_size": 32},
    "substitutions": [{"param": "dtype", "requested": "bf16", "used": "fp16", "reason": "..."}],
    "measure": {"timer": "event", "cache": "cold", "launch": "stream", "statistic": "median"},
    "status": "ok", "reason": null, "reason_code": null, "verified": true,
    "rounds": [{"samples": [1.0e-5, 3.0e-5]}],
    "seconds": {"median": 99, "ci_low": null},
    "work": {"payload_bytes": 20, "read_bytes": 20, "written_bytes": 20, "flop_count": 0},
    "metrics": {"bytes_per_s": 99, "bytes_convention": "payload"},
    "from_a_later_release": {"any": [1]}, "counters": {}, "expectations": [], "warnings": []
  }]
})";

Results every_kind_of_case() {
  const Round round{.samples = {1.25e-5, 0.1 + 0.2},
                    .throttled = {1},
                    .method = {TimerKind::globaltimer, BlockerKind::delay, 8},
                    .calibration = {3.2e-8, 1e-6},
                    .steady = false,
                    .stop = StopReason::max_time,
                    .telemetry = {.clock_hz = 1.5e9, .throttle_reasons = {{"power"}}},
                    .position = 2};
  const Case measured{
      .id = "a \"b\"\n\u00e9/n=1",
      .benchmark = "a",
      .workload = "memcpy",
      .workload_version = 2,
      .requested = {{"n", std::int64_t{1}}},
      .params = {{"flag", true}, {"n", INT64_MAX}, {"share", 0.25}, {"word", "NaN"}},
      .measure = {.statistic = Statistic::min, .warmup_seconds = 2.5e-5, .samples = 1'000'000},
      .required = true,
      .threshold = 0.05,
      .expectations = {parse_expectation(metrics::kBandwidth, "12 GB/s +- 10%")},
      .kernel_hash = "xxh128:1",
      .warnings = {{"throttled", "it was hot"}},
      .work = {
          .payload_bytes = 1e6, .convention = ByteConvention::payload, .peak_bytes_per_s = 9e11}};
  Case twin = measured;
  twin.id = "twin";
  twin.same_as = 1;
  twin.substitutions = {{"dtype", "bf16", "fp16", "old"}};
  const Case failed{
      .id = "failed",
      .benchmark = "a",
      .workload = "memcpy",
      .entry = 1,
      .status = Status::failed,
      .reason = Note{"hang", "it hung"},
      .work = {.payload_bytes = 1e19, .read_bytes = 1, .convention = ByteConvention::payload}};
  return {.context = {.host = "h", .command = {"gpubench", "run"}, .data_seed = UINT64_MAX},
          .plan = {.name = "all", .devices = {{.id = "cuda:0"}}, .cases = {twin, measured, failed}},
          .measurements = {{}, {.rounds = {round, round}, .counters = {{"calls", 3}}}, {}},
          .comparison = Comparison{
              .status = ExitStatus::too_slow,
              .baseline = {{"old.json", "2026", "h"}, {"older.json", "2025", "h"}},
              .cases = {{.id = "twin", .verdict = Change::added},
                        {.id = "failed", .ratio = 1.5, .history = {std::nullopt, 0.5}}}}};
}

TEST(OwnReader, WritingWhatWasReadGivesTheSameBytes) {
  Results written = every_kind_of_case();
  attach_schemas(written.plan, builtin_workloads());
  const std::string text = json_of(written);
  const Results results = results_of(text);
  EXPECT_EQ(json_of(results), text);
  EXPECT_EQ(results.plan.cases[0].same_as, 1);
  EXPECT_EQ(results.plan.cases[2].work.convention, ByteConvention::payload);
}

// The file is never to be changed: users keep baselines for years.
TEST(OwnReader, ReadsTheFirstReleasesFile) {
  const Results results = read_results(data_path("results/version1.json"), builtin_workloads());
  ASSERT_EQ(results.plan.cases.size(), 5);
  EXPECT_TRUE(results.complete);
  EXPECT_EQ(results.plan.cases[0].id, "copy/bytes=64KiB");
  EXPECT_EQ(results.plan.cases[0].expectations.at(0).low, 1e6);
  EXPECT_EQ(results.measurements[0].rounds.size(), 3);
  EXPECT_DOUBLE_EQ(summarize(results, 0).value_or(Summary{}).value, 2.4026363636363635e-06);
  EXPECT_EQ(results.plan.cases[2].status, Status::skipped);
  EXPECT_GT(results.measurements[4].counters.at("unique_misses"), 0);
}

TEST(OwnReader, FillsInWhatASparseFileLacks) {
  const Results results = results_of(kSparse);
  const Case& item = results.plan.cases.at(0);
  EXPECT_EQ(item.requested, (Params{{"batch", std::int64_t{4}}, {"dtype", "bf16"}}));
  EXPECT_EQ(item.threshold, kDefaultThreshold);
  EXPECT_EQ(item.measure.rounds, 1);
  EXPECT_EQ(results.measurements[0].rounds.at(0).method.timer, TimerKind::event);
  EXPECT_TRUE(results.plan.devices[0].is_gpu);
}

TEST(OwnReader, DerivesFiguresAgain) {
  const Results results = results_of(kSparse);
  const Summary summary = summarize(results, 0).value_or(Summary{});
  EXPECT_DOUBLE_EQ(summary.median, 2e-5);
  EXPECT_DOUBLE_EQ(figures_of(results, 0, {}).value(metrics::kBandwidth).value_or(0), 1e6);
}

TEST(OwnReader, ACaseThatFailedKeepsNoTime) {
  const Results results = results_of(replaced(kSparse, R"("ok")", R"("failed")"));
  EXPECT_THAT(samples_of(results, 0), ElementsAre());
}

// Cases are cut out of the text before they are parsed.
TEST(OwnReader, FindsItsCasesWhateverSurroundsThem) {
  const std::string decoys =
      R"("name": "cases", "x": {"cases": [1, 2]}, "y": "\\\"],\\", "context")";
  for (const std::string& text : {replaced(kSparse, R"("context")", decoys),
                                  replaced(kSparse, R"("cases")", R"("c\u0061ses")"),
                                  replaced(kSparse, R"("...")", R"("}], \"")")}) {
    EXPECT_THAT(samples_of(results_of(text), 0), ElementsAre(1e-5, 3e-5));
  }
  EXPECT_THAT(refusal_of(replaced(kSparse, "}]\n}", "},]\n}")),
              HasSubstr("not valid JSON at line 16"));
  EXPECT_THAT(refusal_of(std::string(kSparse) + kSparse), HasSubstr("not valid JSON at line 17"));
}

TEST(OwnReader, AcceptsWhatWindowsSaves) {
  std::string wide = "\xff\xfe";
  for (const char c : replaced(kSparse, "\n", "\r\n")) wide += {c, '\0'};
  EXPECT_THAT(samples_of(results_of(wide), 0), ElementsAre(1e-5, 3e-5));
  EXPECT_EQ(results_of(std::string("\xef\xbb\xbf") + kSparse).context.host, "node7");
}

struct Damage {
  const char* from;
  const char* to;
  const char* cause;
};

void expect_refused(const std::string& text, std::initializer_list<Damage> damages) {
  for (const auto& [from, to, cause] : damages) {
    EXPECT_THAT(refusal_of(replaced(text, from, to)),
                AllOf(HasSubstr("r.json: "), HasSubstr(cause)));
  }
}

TEST(OwnReader, RefusesWhatWouldGiveAFalseNumber) {
  expect_refused(kSparse,
                 {{"3.0e-5", "0", "cases[0].rounds[0].samples[1] must be a positive time"},
                  {"3.0e-5", "-1", "must be a positive time"},
                  {"3.0e-5", "1e308", "must be a positive time"},
                  {"3.0e-5", "NaN", "must be a finite number"},
                  {"3.0e-5", "1e999", "not valid JSON at line 11"},
                  {"3.0e-5", R"("1")", "but is the text '1'"},
                  {"1.0e-5, 3.0e-5", "", "has no samples"},
                  {R"({"samples": [1.0e-5, 3.0e-5]})", "", "is 'ok' but has no samples"},
                  {R"("verified": true)", R"("verified": false)", "not verified"},
                  {R"("complete": true,)", "", "lacks 'complete'"},
                  {R"("device": "cuda:0")", R"("device": "cuda:1")", "which 'devices' lacks"},
                  {R"("samples")", R"("method": {"launches_per_sample": 0}, "samples")", "below 1"},
                  {R"("samples")", R"("throttled": [2], "samples")", "names sample 2"},
                  {R"("read_bytes": 20)", R"("read_bytes": -20)", "work.read_bytes must be from 0"},
                  {R"("ok")", R"("fine")", "unknown value 'fine'"},
                  {R"("cold")", R"("tepid")", "measure.cache is wrong"},
                  {R"("version": 1)", R"("version": 2)", "use a newer gpubench"},
                  {"gpubench-results", "gpubench-plan", "'gpubench-plan', and not the results"}});
}

TEST(OwnReader, RefusesCasesThatContradictEachOther) {
  expect_refused(
      json_of(every_kind_of_case()),
      {{R"({"id":"failed","benchmark")", R"({"id":"twin","benchmark")", "repeats the id"},
       {R"("same_as":"a)", R"("same_as":"b)", "must name a case"},
       {R"("same_as":null)", R"("same_as":"twin")", "must name a case"},
       {"[1.25e-05", "[1.5e-05", "with other samples"},
       {"[null,0.5]", "[0.5]", "one time in 'history' for each run"},
       {R"("ratio":1.5)", R"("ratio":0)", "not positive"}});
}

TEST(ReadResults, EveryTruncationIsCalledOne) {
  const std::string_view text = kSparse;
  for (std::size_t size = 1; size < text.size(); ++size) {
    ASSERT_THAT(refusal_of(text.substr(0, size)), HasSubstr("it is truncated")) << size;
  }
}

TEST(ReadResults, SaysWhatAForeignFileIs) {
  EXPECT_THAT(refusal_of(""), HasSubstr("it is empty"));
  EXPECT_THAT(refusal_of("id,benchmark\n"), HasSubstr("not JSON, but starts with 'id,benchmark'"));
  for (const char* text : {"[1]", "{}", "3", R"({"format": 1, "benchmarks": [{"stats": 1}, 2]})"}) {
    EXPECT_THAT(refusal_of(text), HasSubstr("not the results of gpubench"));
  }
  EXPECT_THAT(refusal_of(std::string(100'000, '[') + std::string(100'000, ']')),
              HasSubstr("nested"));
  EXPECT_THAT(refusal_of(R"({"context": {}, "benchmarks": []})"), HasSubstr("holds no case"));
}

TEST(ReadResults, AFolderIsInOrderOfDateAndThenName) {
  TempFolder folder;
  folder.write("a.json", kSparse);
  folder.write("c.json", replaced(kSparse, "10:00:00Z", "11:00:00+05:30"));
  folder.write("b.json", kSparse);
  for (const char* other : {"a.json.journal", "._a.json", "inner.json/d.json"})
    folder.write(other, "?");
  std::vector<std::string> files;
  for (const Results& run : read_results_folder(folder.path(), builtin_workloads())) {
    files.push_back(std::filesystem::path(run.file).filename());
  }
  EXPECT_THAT(files, ElementsAre("c.json", "a.json", "b.json"));
  EXPECT_THAT(error_from([&] { read_results_folder(folder.path() / "none", builtin_workloads()); }),
              HasSubstr("cannot read"));
}

TEST(KeepCases, ACaseOutlivesItsTwin) {
  Results results = every_kind_of_case();
  keep_admitted(results, {.include = {"twin"}});
  ASSERT_EQ(results.plan.cases.size(), 1);
  EXPECT_EQ(results.plan.cases[0].same_as, std::nullopt);
  EXPECT_EQ(samples_of(results, 0).size(), 4);
  const Comparison comparison = results.comparison.value_or(Comparison{});
  EXPECT_EQ(comparison.cases.size(), 1);
  EXPECT_EQ(comparison.notes.at(0).code.name(), "filtered");
}

}  // namespace
}  // namespace gpubench::test

// Suites as people type and save them, and the cases that they stand for.
#include <filesystem>

#include "suite_helpers.h"
#include "support/property.h"

namespace gpubench::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// The values that one parameter takes.
Texts values_of(const char* workload, const std::string& param, const std::string& text) {
  Texts values;
  const std::string params = fmt::format("params: {{{}: {}}}", param, text);
  for (const Case& item : cases_of(benchmark(workload, params))) {
    values.push_back(to_text(*item.params.find(param)));
  }
  return values;
}

TEST(Sweeps, MultiplyWithTheLastVaryingFastestAndIdsSortedByName) {
  EXPECT_THAT(ids_of(cases_of(benchmark(
                  "memcpy", "name: up\n  params: {direction: [h2d, d2h], bytes: [4096, 1e6]}"))),
              ElementsAre("up/bytes=4KiB/direction=h2d", "up/bytes=1MB/direction=h2d",
                          "up/bytes=4KiB/direction=d2h", "up/bytes=1MB/direction=d2h"));
}

TEST(Sweeps, RowsAreCrossedWithParamsAndOverrideThem) {
  EXPECT_THAT(ids_of(cases_of(benchmark("rnn_relu",
                                        "params: {dtype: [fp32, fp16]}\n"
                                        "  cases: [{batch: 4}, {batch: [1, 2], dtype: bf16}]"))),
              ElementsAre("rnn_relu/batch=4/dtype=fp32", "rnn_relu/batch=4/dtype=fp16",
                          "rnn_relu/batch=1/dtype=bf16", "rnn_relu/batch=2/dtype=bf16"));
}

TEST(Sweeps, DefaultsAreFilledInButStayOutOfTheId) {
  const Case item = cases_of(benchmark("rnn_relu", "params: {hidden_size: 7}")).at(0);
  EXPECT_EQ(item.id, "rnn_relu/hidden_size=7");
  EXPECT_EQ(item.requested, (Params{{"hidden_size", 7}}));
  EXPECT_EQ(item.params.integer("input_size"), 7);
  EXPECT_EQ(item.params.text("dtype"), "fp32");
}

TEST(Sweeps, EveryDefaultIsAValueThatASuiteCouldWrite) {
  for (const Workload* workload : builtin_workloads()) {
    for (const ParamSpec& spec : workload->schema().params) {
      if (!spec.fallback) continue;
      EXPECT_EQ(spec.parse(spec.format(*spec.fallback)), *spec.fallback) << spec.name;
    }
  }
}

TEST(Sweeps, EachWorkloadsAwkwardCasesAreValid) {
  for (const Workload* workload : builtin_workloads()) {
    const WorkloadSchema& schema = workload->schema();
    if (schema.takes_recipe) continue;
    EXPECT_GT(
        cases_of(benchmark(schema.name, fmt::format("cases: {}", schema.awkward_cases))).size(), 1);
  }
}

TEST(Ranges, IncludeTheirEndWhenTheyLandOnIt) {
  EXPECT_THAT(values_of("memcpy", "bytes", "{from: 1kB, to: 1MB, times: 10}"),
              ElementsAre("1000", "10000", "100000", "1000000"));
  EXPECT_THAT(values_of("rnn_relu", "batch", "[1, {from: 4, to: 11, step: 3}, 64]"),
              ElementsAre("1", "4", "7", "10", "64"));
  EXPECT_THAT(values_of("rnn_relu", "batch", "{from: 1, to: 3, times: 1.2}"),
              ElementsAre("1", "2", "3"));
  EXPECT_THAT(values_of("cache_lookup", "load_factor", "{from: 10%, to: 0.3, step: 0.1}"),
              ElementsAre("0.1", "0.2", "0.3"));
}

TEST(Ranges, WithAWholeFactorAreExactAtAnySize) {
  EXPECT_TRUE(holds([] {
    const std::int64_t factor = *rc::gen::inRange(2, 11);
    const std::int64_t from = *rc::gen::inRange(1, 5000);
    const int bits = *rc::gen::resize(100, rc::gen::inRange(13, 60));
    Texts expected;
    for (std::int64_t x = from; x < (std::int64_t{1} << bits); x *= factor) {
      expected.push_back(std::to_string(x));
    }
    RC_ASSERT(values_of("memcpy", "bytes",
                        fmt::format("{{from: {}, to: {}, times: {}}}", from, expected.back(),
                                    factor)) == expected);
  }));
}

TEST(Spellings, OfOneValueGiveOneId) {
  for (const char* bytes : {"1000000", "1e6", "1_000_000", "'1000000'", "\"1 MB\"", "1 mb"}) {
    EXPECT_THAT(ids_of(cases_of(benchmark("memcpy", fmt::format("params: {{bytes: {}}}", bytes)))),
                ElementsAre("memcpy/bytes=1MB"));
  }
  EXPECT_THAT(values_of("memcpy", "bytes", "1 GiB"), ElementsAre("1073741824"));
  EXPECT_THAT(values_of("rnn_relu", "dtype", "[FLOAT32, half, BFloat16]"),
              ElementsAre("fp32", "fp16", "bf16"));
  EXPECT_THAT(values_of("rnn_relu", "bias", "[Yes, 'false']"), ElementsAre("true", "false"));
  EXPECT_THAT(values_of("cache_lookup", "ways", "[AUTO, 8]"), ElementsAre("auto", "8"));
}

TEST(Spellings, LetterCaseMattersOnlyInNamesThatTheUserChose) {
  const Suite suite = suite_of(
      "Benchmarks: [{Name: Up, WORKLOAD: MemCpy, Params: {Direction: H2D}, "
      "On_Unsupported: Skip, Measure: {Cache: WARM}}]");
  EXPECT_EQ(suite.benchmarks.at(0).on_unsupported, OnUnsupported::skip);
  EXPECT_EQ(suite.benchmarks.at(0).measure.cache, CacheState::warm);
  EXPECT_THAT(ids_of(expand_suite(suite, {})), ElementsAre("Up/direction=h2d"));
}

TEST(Spellings, JsonDocumentMarkersAndCommentedOutSectionsAreFine) {
  for (const char* text : {R"({"benchmarks":[{"workload":"memcpy"}]})",
                           "%YAML 1.2\n---\nbenchmarks: [{workload: memcpy}]\n...\n---\n",
                           "measure:\n#  rounds: 3\nbenchmarks:\n- workload: memcpy\n  params:"}) {
    EXPECT_THAT(ids_of(cases_of(text)), ElementsAre("memcpy")) << text;
  }
}

TEST(Anchors, WrittenKeysBeatMergedOnesAndEarlierMergesBeatLater) {
  EXPECT_THAT(ids_of(cases_of(R"(
x-small: &small {batch: 1, seq_len: 2}
.large: &large {batch: 64, seq_len: 50, hidden_size: &widths [8, 9]}
benchmarks:
  - &first {workload: rnn_relu, params: {seq_len: 3, <<: [*small, *large]}}
  - {<<: *first, name: again, params: {input_size: *widths}}
)")),
              ElementsAre("rnn_relu/batch=1/hidden_size=8/seq_len=3",
                          "rnn_relu/batch=1/hidden_size=9/seq_len=3", "again/input_size=8",
                          "again/input_size=9"));
}

TEST(Settings, ABenchmarksOwnBeatTheSuitesWhichBeatTheWorkloads) {
  const Suite suite = suite_of(R"(
require: {gpus: 2}
measure: {rounds: 3, warmup: 25ms, precision: 1%, timer: host, samples: 9}
benchmarks:
  - {workload: memcpy, threshold: 5%, required: true}
  - {workload: cache_lookup, measure: {rounds: '7', warmup: 1M, timer: auto, samples: auto}}
)");
  EXPECT_EQ(suite.name, "s");
  EXPECT_EQ(suite.required_gpus, 2);
  const std::vector<Case> cases = expand_suite(suite, {});
  EXPECT_THAT(std::tuple(cases.at(0).threshold, cases[0].required, cases.at(1).required),
              testing::FieldsAre(0.05, true, false));
  const auto fields = [](const MeasureSettings& m) {
    return std::tuple(m.cache, m.rounds, m.warmup_seconds, m.warmup_launches, m.timer_forced,
                      m.samples, m.precision);
  };
  EXPECT_THAT(fields(cases[0].measure),
              testing::FieldsAre(CacheState::cold, 3, 0.025, std::nullopt, true, 9, 0.01));
  EXPECT_THAT(fields(cases[1].measure), testing::FieldsAre(CacheState::warm, 7, std::nullopt,
                                                           1'000'000, false, std::nullopt, 0.01));
}

class SuiteFile : public testing::Test {
 protected:
  Suite load(const std::string& bytes) {
    return load_suite(folder.write("s.yaml", bytes), builtin_workloads());
  }

  // The same text as editors save it.
  static Texts encodings(const std::u16string& text) {
    Texts files;
    for (const bool big : {false, true}) {
      std::string& bytes = files.emplace_back();
      for (const char16_t unit : u"\ufeff" + text) {
        bytes += {char(big ? unit >> 8 : unit), char(big ? unit : unit >> 8)};
      }
    }
    const std::u8string utf8 = fs::path(text).u8string();
    files.emplace_back(utf8.begin(), utf8.end());
    files.push_back("\xef\xbb\xbf" + files.back());
    return files;
  }

  TempFolder folder;
};

TEST_F(SuiteFile, MayHaveCrlfAndBeInAnyUsualEncoding) {
  for (const std::string& bytes :
       encodings(u"name: caf\u00e9\r\nbenchmarks:\r\n- workload: memcpy\r\n")) {
    EXPECT_EQ(load(bytes).name, "caf\u00e9");
  }
}

TEST_F(SuiteFile, ACommentEndsAtAnyLineEndAndMayHoldAnything) {
  EXPECT_EQ(load("# caf\xe9\rname: a\rbenchmarks: [{workload: memcpy}]").name, "a");
  EXPECT_EQ(load("#" + std::string(5000, '[') + "\nbenchmarks: [{workload: memcpy}]").name, "s");
}

TEST_F(SuiteFile, ColumnsCountCharactersInEveryEncoding) {
  for (const std::string& bytes : encodings(u"{name: \u00e9, nmae: x}\r\n")) {
    EXPECT_THAT(error_from([&] { load(bytes); }), HasSubstr("s.yaml:1:11: "));
  }
  for (const std::string& bytes : encodings(u"#\r\nname: \u00e9\u00e9\x01\r\n")) {
    EXPECT_THAT(error_from([&] { load(bytes); }), HasSubstr("s.yaml:2:9: invalid YAML: control"));
  }
}

TEST_F(SuiteFile, EscapesOfANoBreakSpaceAndANextLineBecomeUtf8) {
  const std::string rest = "\"\nbenchmarks: [{workload: memset}]\n";
  EXPECT_EQ(load("name: \"\\_\u00e0\\_\u20ac\\N" + rest).name, "\u00a0\u00e0\u00a0\u20ac\xc2\x85");
  EXPECT_THAT(error_from([&] { load("name: \"a\xa0" + rest); }), HasSubstr("this is not UTF-8"));
}

TEST_F(SuiteFile, WhatIsNotASuiteIsRefusedByName) {
  const auto refusal = [&](const std::string& bytes) { return error_from([&] { load(bytes); }); };
  EXPECT_THAT(refusal("\xff\xfe\xdc\xdc"), HasSubstr("s.yaml: this starts as UTF-16, but is not"));
  EXPECT_THAT(refusal("\xff\xfe#"), HasSubstr("s.yaml: this UTF-16 file is cut short"));
  EXPECT_THAT(refusal(std::string("n\0a\0", 4)), HasSubstr("s.yaml:1:2: invalid YAML: a NUL byte"));
  EXPECT_THAT(refusal("\xff\xfe"), HasSubstr("s.yaml:1:1: the suite is empty"));
  EXPECT_THAT(refusal(""), HasSubstr("s.yaml:1:1: the suite is empty"));
  EXPECT_THAT(refusal(std::string(kLargestSuiteBytes + 1, '#')),
              HasSubstr("s.yaml': it is over the limit of 16MiB"));
}

TEST_F(SuiteFile, ADataPathIsRelativeToTheSuiteUnlessItComesFromTheCommandLine) {
  fs::copy_file(data_path("rnn-vectors/h7_seq1.safetensors"), folder.path() / "a,b.safetensors");
  Suite suite = load(benchmark("rnn_relu", "params: {data: 'a,b.safetensors'}"));
  const Case item = expand_suite(suite, {}).at(0);
  EXPECT_EQ(item.id, "rnn_relu/data=a,b.safetensors");
  EXPECT_EQ(item.params.integer("hidden_size"), 7);
  override_suite(suite, "data=a,b.safetensors", {"--set"});
  EXPECT_THAT(error_from([&] { expand_suite(suite, {}); }),
              AllOf(StartsWith("--set: "), HasSubstr(fs::current_path() / "a,b.safetensors")));
}

class CommandLine : public testing::Test {
 protected:
  void set(const std::string& assignment) { override_suite(suite, assignment, {"--set"}); }
  Texts ids(const CaseFilter& filter = {}) const { return ids_of(expand_suite(suite, filter)); }

  Suite suite = suite_of(R"(
benchmarks:
  - {name: v1.0, workload: memcpy, params: {bytes: [1, 2]}, measure: {rounds: 9}}
  - {name: rnn, workload: rnn_relu, cases: [{batch: 1}, {batch: 2}]}
  - {name: cache, workload: cache_lookup}
)");
};

TEST_F(CommandLine, SetReplacesAParameterWhereverThereIsOne) {
  set("Batch = 5");
  set("bytes=1 KiB,2KiB");
  EXPECT_THAT(ids(),
              ElementsAre("v1.0/bytes=1KiB", "v1.0/bytes=2KiB", "rnn/batch=5", "cache/batch=5"));
}

TEST_F(CommandLine, SetMayNameABenchmarkAndTakeARange) {
  set("rnn.batch=[3]");
  set("v1.0.bytes={from: 4, to: 8, times: 2}");
  EXPECT_THAT(ids(), ElementsAre("v1.0/bytes=4", "v1.0/bytes=8", "rnn/batch=3", "cache"));
}

TEST_F(CommandLine, SetBeatsABenchmarksOwnMeasure) {
  set("Measure.Rounds=2");
  EXPECT_EQ(suite.benchmarks.at(0).measure.rounds, 2);
  EXPECT_EQ(suite.benchmarks.at(2).measure.rounds, 2);
}

TEST_F(CommandLine, AValueThatOneWorkloadRefusesMattersOnlyIfItIsSelected) {
  set("dtype=bf16");
  EXPECT_THAT(error_from([&] { ids(); }), AllOf(StartsWith("--set: this workload has no bf16"),
                                                HasSubstr("benchmark 'cache'")));
  EXPECT_THAT(ids({.include = {"rnn"}}),
              ElementsAre("rnn/batch=1/dtype=bf16", "rnn/batch=2/dtype=bf16"));
}

TEST_F(CommandLine, ALaterSetReplacesOneThatWasRefused) {
  set("dtype=bf16");
  set("cache.dim=4");
  EXPECT_THROW(ids(), InputError);
  set("cache.dtype=int8");
  EXPECT_THAT(ids({.include = {"cache"}}), ElementsAre("cache/dim=4/dtype=int8"));
}

TEST_F(CommandLine, ABadSetIsRefusedWithTheNearestName) {
  const Suite original = suite;
  for (const auto& [assignment, message] : std::vector<std::pair<std::string, std::string>>{
           {"bytes", "expected KEY=VALUE"},
           {"bites=1", "did you mean 'bytes'?"},
           {"rounds=1", "did you mean 'measure.rounds'?"},
           {"measure.round=1", "did you mean 'rounds'?"},
           {"measure.rounds=0", "rounds must be at least 1"},
           {"rn.batch=1", "did you mean 'rnn'?"},
           {"rnn.bytes=1", "unknown parameter 'bytes'"},
           {"bytes=", "but is nothing"},
           {"bytes=-1", "negative"},
           {"bytes=[1", "invalid YAML"},
           {"data=", "data must be a path"},
           {"batch={from: 1, to: 6e5, step: 1}", "over the limit of 1000000"}}) {
    suite = original;
    EXPECT_THAT(error_from([&, &text = assignment] {
                  set(text);
                  ids();
                }),
                AllOf(StartsWith("--set: "), HasSubstr(message)));
  }
}

TEST_F(CommandLine, FiltersMatchIdsOrBenchmarksAndExclusionWins) {
  EXPECT_THAT(ids({.include = {"cache", "*=2"}}),
              ElementsAre("v1.0/bytes=2", "rnn/batch=2", "cache"));
  EXPECT_THAT(ids({.include = {"rnn"}, .exclude = {"*=1"}}), ElementsAre("rnn/batch=2"));
  EXPECT_THAT(error_from<CouldNotTell>([&] { ids({.include = {"bytes"}}); }),
              AllOf(HasSubstr("no case of 5"), HasSubstr("such as 'v1.0/bytes=1'")));
}

}  // namespace
}  // namespace gpubench::test

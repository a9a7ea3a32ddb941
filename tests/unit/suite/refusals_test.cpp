// Bad suites: each is refused with its place, and with what to write instead.
#include "suite_helpers.h"
#include "support/property.h"

namespace gpubench::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

struct Refusal {
  std::string text;
  const char* place;
  const char* message;
};

void expect_refused(const std::vector<Refusal>& table) {
  for (const Refusal& row : table) {
    SCOPED_TRACE(row.text.substr(0, 200));
    EXPECT_THAT(refusal_of(row.text),
                AllOf(StartsWith(fmt::format("s.yaml:{}", row.place)), HasSubstr(row.message)));
  }
}

// The parameters start at line 3, column 12.
std::string with_params(const char* workload, const std::string& params) {
  return benchmark(workload, "params: {" + params + "}");
}

std::string copies(const std::string& params) { return with_params("memcpy", params); }

std::string repeated(const std::string& piece, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += piece;
  return text;
}

TEST(BadSuite, UnknownNamesGetTheNearestValidOne) {
  expect_refused({
      {"benchmark: []", "1:1:", "did you mean 'benchmarks'?"},
      {"require: {gpu: 1}", "1:11:", "did you mean 'gpus'?"},
      {"measure: {round: 1}", "1:11:", "did you mean 'rounds'?"},
      {"measure: {timer: events}", "1:18:", "did you mean 'event'?"},
      {benchmark("rnn", ""), "2:13:", "did you mean 'rnn_relu'?"},
      {benchmark("memcpy", "parms: {}"), "3:3:", "did you mean 'params'?"},
      {benchmark("memcpy", "on_unsupported: skp"), "3:19:", "did you mean 'skip'?"},
      {copies("bites: 1"), "3:12:", "did you mean 'bytes'?"},
      {copies("direction: [h2d, htod]"), "3:29:", "did you mean 'h2d'?"},
      {copies("bytes: {form: 1}"), "3:20:", "did you mean 'from'?"},
      {with_params("rnn_relu", "hidden-size: 1"), "3:12:", "did you mean 'hidden_size'?"},
      {with_params("rnn_relu", "dtype: bfp16"), "3:19:", "unknown dtype 'bfp16'"},
      {"x-a: &sizes 1\nname: *size", "2:7:", "did you mean 'sizes'?"},
  });
}

TEST(BadSuite, AKeyAtTheWrongLevelIsToldWhereItBelongs) {
  expect_refused({
      {benchmark("memcpy", "bytes: 1"), "3:3:", "'bytes' belongs under 'params'"},
      {benchmark("memcpy", "rounds: 1"), "3:3:", "'rounds' belongs under 'measure'"},
      {"rounds: 1", "1:1:", "'rounds' belongs under 'measure'"},
      {"workload: memcpy", "1:1:", "'workload' belongs under 'benchmarks'"},
      {copies("rounds: 1"), "3:12:", "'rounds' belongs under 'measure'"},
  });
}

TEST(BadSuite, DuplicatesAreRefused) {
  expect_refused({
      {"name: a\n\nName: b", "3:1:", "duplicate key 'name'; it is first given on line 1"},
      {copies("bytes: 1, bytes: 2"), "3:22:", "duplicate key 'bytes'"},
      {copies("bytes: [1024, 1KiB]"), "2:3:", "two cases have the id 'memcpy/bytes=1KiB'"},
      {benchmark("memcpy", "cases:\n  - bytes: 1\n  - bytes: 1"), "5:12:", "a row is repeated"},
      {benchmark("memcpy", "\n- workload: memcpy"), "4:3:", "the one on line 2, a 'name'"},
      {"name: a\n---\nname: b", "3:1:", "a second YAML document"},
  });
}

TEST(BadSuite, BadValuesAreRefused) {
  expect_refused({
      {copies("bytes: 5ms"), "3:19:", "unknown unit 'ms'"},
      {copies("bytes: -4KiB"), "3:19:", "bytes must be at least 1, but is negative: -4KiB"},
      {copies("bytes: 0"), "3:19:", "at least 1"},
      {copies("src_offset: auto"), "3:24:", "expected a finite number"},
      {copies("bytes: .inf"), "3:19:", "expected a finite number"},
      {copies("bytes: "), "3:", "but is nothing"},
      {copies("threads: 1e4"), "3:21:", "threads must be at most 4096, but is 10000"},
      {copies("engine: {from: 1}"), "3:20:", "must be a single value"},
      {with_params("cache_lookup", "load_factor: 20"), "3:25:", "at most 1"},
      {with_params("rnn_relu", "data: ''"), "3:18:", "data must be a path"},
      {with_params("rnn_relu", R"(data: "a\0b")"), "3:18:", "data must be a path"},
      {with_params("rnn_relu", "data: absent"), "3:18:", "No such file"},
      {benchmark("memcpy", "threshold: 5"), "3:14:", "such as 5%"},
      {benchmark("memcpy", "name: ' '"), "3:9:", "a name must be text"},
      {"measure: {max_time: 5}", "1:21:", "write 5s or 5ms"},
      {"measure: {timeout: -1s}", "1:20:", "must be positive"},
      {"measure: {rounds: [1, 2]}", "1:19:", "must be a single value, but is a list"},
  });
}

TEST(BadSuite, ValuesThatContradictEachOtherAreRefused) {
  expect_refused({
      {copies("dst: 1, src: 1, direction: peer"), "3:17:", "the same GPU"},
      {with_params("rnn_relu", "input_size: 3, skip_input: on"), "3:24:", "equal hidden_size (64)"},
      {with_params("cache_lookup", "sets: 3, load_factor: 1"), "3:18:", "not both"},
  });
}

TEST(BadSuite, BadRangesAreRefused) {
  expect_refused({
      {copies("bytes: {from: 1, times: 2}"), "3:19:", "needs 'to'"},
      {copies("bytes: {from: 1, to: 9}"), "3:19:", "one of 'times' and 'step'"},
      {copies("bytes: {from: 1, to: 9, times: 2, step: 1}"), "3:19:", "one of 'times' and 'step'"},
      {copies("bytes: {from: 9, to: 1, step: 1}"), "3:33:", "below its 'from'"},
      {copies("bytes: {from: 1, to: 9, step: 0}"), "3:42:", "above zero"},
      {copies("bytes: {from: 1, to: 9, times: 1}"), "3:43:", "above 1"},
      {copies("src: {from: 0, to: 9, times: 2}"), "3:24:", "start above zero"},
  });
}

TEST(BadSuite, NothingToRunIsRefused) {
  expect_refused({
      {"# Nothing yet.\n", "1:1:", "the suite is empty"},
      {"name: a\nbenchmarks:", "1:1:", "the suite is empty"},
      {"name: a\nbenchmarks: []", "2:13:", "the suite is empty"},
      {"benchmarks: [{name: a}]", "1:14:", "needs a 'workload'"},
      {benchmark("memcpy", "cases: []"), "3:10:", "would leave no case"},
      {copies("bytes: []"), "3:19:", "would leave no case"},
  });
}

TEST(BadSuite, SlipsOfSyntaxAreExplained) {
  expect_refused({
      {"benchmarks:\n\t- workload: memcpy", "2:1:", "spaces, not tabs"},
      {"benchmarks:\n  - workload: memcpy\n\tname: a", "3:1:", "spaces, not tabs"},
      {"name:\u00a0a\nmeasure: {}", "2:8:", "line 1 has a no-break space"},
      {"```yaml\nname: a\n```", "1:1:", "remove the lines of ```"},
      {"name: 'open\n\n", "3:1:", "that starts on line 1"},
      {"benchmarks:\n  workload: memcpy", "2:3:", "must be a list"},
      {"- workload: memcpy", "1:1:", "must be a mapping"},
      {copies("bytes:1"), "3:12:", "a colon needs a space after it"},
      {"name: *absent", "1:7:", "has no anchor before it"},
      {"x-a: &small 1\nname: *smal", "2:7:", "did you mean 'small'?"},
      {"name: &self [*self]", "1:14:", "within its own anchor"},
      {"name: *H100*", "1:7:", "starts with > or * in quotes"},
      {"name: {a: >= 1}", "1:11:", "starts with > or * in quotes"},
      {"name: [H10?]", "1:11:", "a value with a ? in quotes"},
      {"name: [a,\n  b\n", "3:1:", "the brackets that open on line 1"},
      {"name: {a: 1, b\nmeasure: {}", "1:14:", "is a comma or } missing?"},
      {"<<: 3", "1:5:", "what '<<' merges must be a mapping"},
      {"[a]: 3", "1:1:", "a key must be a single value"},
  });
}

TEST(BadSuite, SlipsThatTheParserLetsThroughAreRefused) {
  using namespace std::string_literals;
  const std::string good = "benchmarks:\n- workload: memcpy\n";
  expect_refused({
      {good + "  name: \"a\n  required: true\n", "5:1:", "starts on line 3 or later is not closed"},
      {good + "  required", "3:3:", "expected a colon after this key"},
      {good + "  cases: [{},, {}]", "3:14:", "nothing before this comma"},
      {good + "- &name: {workload: memset}", "3:3:", "cannot have a colon"},
      {good + "%measure: {rounds: 1}", "3:", "outside the document"},
      {"%measure: {rounds: 1}\n" + good, "2:1:", "outside the document"},
      {"  name: a\n" + good, "2:1:", "outside the document"},
      {", " + good, "1:", "invalid YAML"},
      {"{benchmarks: [{workload: memcpy}]},", "1:35:", "outside the document"},
      {good + "  name: a\0n"s, "3:10:", "a NUL byte"},
      {good + "  name: a\x04", "3:10:", "control characters"},
      {good + "  name: caf\xe9", "3:9:", "save the file as UTF-8"},
  });
}

TEST(BadSuite, AValueThatIsLeftOutIsPlacedOnItsOwnLine) {
  expect_refused({
      {benchmark("memcpy", "params:\n    bytes:\n\n    engine: copy"), "4:11:", "is nothing"},
      {"benchmarks:\n-\n\n- workload: memcpy", "2:2:", "is nothing"},
  });
}

TEST(BadSuite, EachLimitIsStated) {
  std::string doubling = "x-0: &a0 [1, 1]\n";
  for (int i = 1; i < 40; ++i) doubling += fmt::format("x-{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  std::string chain = "x-0: &a0 1\n";
  for (int i = 1; i < 99; ++i) chain += fmt::format("x-{0}: &a{0} [*a{1}]\n", i, i - 1);
  const std::string thousand = "{from: 1, to: 1k, step: 1}";
  expect_refused({
      {copies("bytes: {from: 1, to: 1TiB, step: 1}"), "3:19:", "limit of 1000000 cases"},
      {with_params("rnn_relu", fmt::format("batch: {0}, seq_len: {0}, bias: [0, 1]", thousand)),
       "2:3:", "2000000 cases, over the limit of 1000000"},
      {repeated("[", 100) + repeated("]", 100), "1:66:", "deeper than the limit of 64"},
      {std::string(kLargestSuiteBytes, '['), "1:", "deeper than the limit of 64"},
      {"[" + std::string(kLargestSuiteBytes / 4, ','), "1:4000001:", "limit of 4000000 keys"},
      {chain, "65:", "deeper than the limit of 64"},
      {doubling, "20:", "with its aliases expanded"},
      {"x-a: &a " + std::string(1U << 20U, 'a') + "\nx-b: [" + repeated("*a,", 1000) + "]",
       "2:", "with its aliases expanded"},
  });
  EXPECT_EQ(count_cases(
                suite_of(with_params("rnn_relu", fmt::format("batch: {0}, seq_len: {0}", thousand)))
                    .benchmarks.at(0)),
            kMostCases);
}

TEST(BadSuite, AnyTypingSlipGivesCasesOrAPlace) {
  const std::string good = R"(x-a: &a {from: 1, to: 9, times: 3}
measure: {rounds: 2, warmup: 5ms}
benchmarks:
  - &b {workload: memcpy, params: {bytes: *a, direction: [h2d, d2d]}}
  - <<: *b
    name: "again"
    cases:
      - engine: kernel
)";
  ASSERT_EQ(cases_of(good).size(), 12);
  EXPECT_TRUE(holds([&] {
    std::string text = good;
    const auto place = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size()));
    text.replace(place, *rc::gen::element(0, 1, 3), *rc::gen::element(0, 1),
                 *rc::gen::elementOf(std::string("{}[]:,-&*!|>'\"#%? \t\n09e.\x01\xff")));
    try {
      RC_ASSERT(!cases_of(text).empty());
    } catch (const InputError& error) {
      RC_ASSERT(testing::Value(error.what(), testing::MatchesRegex("s.yaml:[0-9]+:[0-9]+: .+")));
    }
  }));
}

}  // namespace
}  // namespace gpubench::test

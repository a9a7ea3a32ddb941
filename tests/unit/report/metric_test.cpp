// A workload that the harness has never heard of, with a metric and parameter names of its own.
#include <gmock/gmock.h>

#include <sstream>

#include "commands/report/results_formats.h"
#include "formats/read_results.h"
#include "run/outcome.h"
#include "suite/plan.h"
#include "support/support.h"

namespace gpubench {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Sorting final : public Workload {
 public:
  [[nodiscard]] const WorkloadSchema& schema() const override {
    static const WorkloadSchema kSchema{
        .name = "sorting",
        .params = {{.name = "length", .type = ParamType::bytes, .role = ParamRole::size}},
        .metrics = {
            {.key = "swaps_per_s",
             .heading = "swap rate",
             .unit = MetricUnit::per_s,
             .formula = [](const MetricInputs& in) { return in.per_second(in.counter("swaps")); },
             .chart_caption = "More is busier."}}};
    return kSchema;
  }
  void resolve(Params& /*params*/, const DeviceInfo& /*device*/) const override {}
  [[nodiscard]] Needs needs(const Params& /*params*/, const DeviceInfo& /*device*/) const override {
    return {};
  }
  [[nodiscard]] std::unique_ptr<Trial> prepare(const Params& /*params*/, Device& /*device*/,
                                               Stream& /*stream*/) const override {
    return nullptr;
  }
};

Workloads only_sorting() {
  static const Sorting kSorting;
  static const std::array<const Workload*, 1> kAll{&kSorting};
  return kAll;
}

// Two cases, each of which takes half a second.
Results sorted_with(const std::string& expect, const Counters& counters = {{"swaps", 21e6}}) {
  const Suite suite =
      parse_suite("benchmarks: [{workload: sorting, params: {length: [1KiB, 20000]}, expect: {" +
                      expect + "}}]",
                  "s.yaml", only_sorting());
  const Round round{.samples = {0.5}};
  return {.plan = make_plan(suite, expand_suite(suite, {}), {{.id = "cpu", .backend = "cpu"}}),
          .measurements = {2, {.rounds = {round, round}, .counters = counters}},
          .complete = true};
}

std::string written_as(Format format, const Results& results) {
  std::ostringstream out;
  kResultsFormats.write(out, format, Painter(false), {&results, 1});
  return out.str();
}

Results stored_and_read(const Results& results, Workloads workloads) {
  return read_results(test::TempFolder().write("r.json", written_as(Format::json, results)),
                      workloads);
}

TEST(OwnMetric, IsInEveryFormatOfANewRunAndOfAStoredOne) {
  const Results fresh = sorted_with("time: < 1 s");
  for (const Results& run : {fresh, stored_and_read(fresh, only_sorting())}) {
    EXPECT_THAT(written_as(Format::table, run), ContainsRegex("swap rate.*\n.*42.0 M/s"));
    EXPECT_THAT(written_as(Format::csv, run), ContainsRegex(",swaps_per_s\n.*,42000000\n"));
    EXPECT_THAT(written_as(Format::json, run), ContainsRegex("\"swaps_per_s\":(42000000|4.2e)"));
    EXPECT_THAT(written_as(Format::junit, run), HasSubstr("swap rate: 42.0 M/s"));
    EXPECT_THAT(written_as(Format::html, run),
                AllOf(HasSubstr(">swap rate</th>"), HasSubstr(">42.0 M/s</td>"),
                      HasSubstr("More is busier."), HasSubstr("length=1KiB: 42.0 M/s")));
  }
}

TEST(OwnMetric, CanBeExpected) {
  EXPECT_EQ(judge(sorted_with("swaps_per_s: '>= 41 M/s'")).status, ExitStatus::passed);
  const Outcome missed = judge(sorted_with("swaps_per_s: '>= 43 M/s'"));
  EXPECT_EQ(missed.status, ExitStatus::too_slow);
  EXPECT_THAT(missed.why, HasSubstr("swaps_per_s is 42.0 M/s, but >= 43 M/s is expected"));
  EXPECT_THAT(test::error_from([] { sorted_with("hit_rate: '>= 1%'"); }),
              AllOf(HasSubstr("'hit_rate'"), HasSubstr("swaps_per_s")));
}

TEST(OwnMetric, AnAbsentOrUnknownFigureMeetsNoLimit) {
  const std::string lenient = "swaps_per_s: '<= 1000 G/s'";
  for (const Results& run : {sorted_with(lenient, {}), sorted_with(lenient, {{"swaps", NAN}}),
                             sorted_with("swaps_per_s: '>= 1 /s'", {{"swaps", INFINITY}}),
                             stored_and_read(sorted_with(lenient), {})}) {
    EXPECT_EQ(judge(run).status, ExitStatus::could_not_tell);
    EXPECT_THAT(written_as(Format::junit, run), HasSubstr("expectation not judged"));
  }
}

TEST(ParamRoles, ASizeIsKnownByItsRoleAndNotByItsName) {
  const Results run = sorted_with("time: < 1 s");
  EXPECT_THAT(written_as(Format::html, run), HasSubstr("footprint"));
  EXPECT_THAT(written_as(Format::html, stored_and_read(run, {})), Not(HasSubstr("footprint")));
}

}  // namespace
}  // namespace gpubench

#include <gmock/gmock.h>

#include <sstream>

#include "commands/report/layout.h"
#include "document/writers.h"

namespace gpubench {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string table_of(std::vector<Case> cases, std::vector<Measurement> measurements) {
  std::ostringstream out;
  const Results run{.plan = {.devices = {{}}, .cases = std::move(cases)},
                    .measurements = std::move(measurements)};
  write_text(out, Painter(false), lay_out_results({&run, 1}, Medium::text));
  return out.str();
}

TEST(ResultsTable, SharedParametersGoInTheHeadingAndPathsStayWhole) {
  const auto with = [](const std::string& path) {
    return Case{.id = "b/data=" + path + "/size=1KiB",
                .benchmark = "b",
                .workload = "b",
                .requested = {{"data", path}, {"size", std::int64_t{1024}}}};
  };
  const std::string table = table_of({with("x/one"), with("x/two")}, {});
  EXPECT_THAT(table, HasSubstr("b (size=1KiB, cache=cold, timer=event)"));
  EXPECT_THAT(table, ContainsRegex("x/two +planned"));
}

TEST(ResultsTable, AWideIntervalIsShownByItsEnds) {
  const auto between = [](double first, double second) {
    return table_of({{}}, {{.rounds = {{.samples = {first}}, {.samples = {second}}}}});
  };
  EXPECT_THAT(between(1, 1.001), HasSubstr("+-0.7%"));
  EXPECT_THAT(between(1, 1.2), HasSubstr("344 ms to 3.49 s"));
}

}  // namespace
}  // namespace gpubench

#include <gmock/gmock.h>

#include <sstream>

#include "commands/report/results_table.h"

namespace gpubench {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string table_of(std::vector<Case> cases, std::vector<Measurement> measurements) {
  std::ostringstream out;
  write_results_table(out, Painter(false),
                      {.plan = {.devices = {{}}, .cases = std::move(cases)},
                       .measurements = std::move(measurements)});
  return out.str();
}

TEST(TextTable, AlignsWideCharactersEscapesControlsAndDropsEmptyColumns) {
  std::ostringstream out;
  write_table(out, Painter(false), {{"name"}, {"unused"}, {"n", true}},
              {{{"大大大"}, {}, {"1"}}, {{"a"}, {}, {"100"}}});
  EXPECT_EQ(out.str(), "  name      n\n  大大大    1\n  a       100\n");
  EXPECT_THAT(Painter(false)("\x1b[2J\n"), testing::Not(ContainsRegex("[\x1b\n]")));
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

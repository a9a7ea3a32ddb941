#include <gmock/gmock.h>

#include <limits>

#include "core/units.h"
#include "document/html/elements.h"

namespace gpubench::doc {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::vector<std::string> labels_of(const Scale& scale) {
  std::vector<std::string> labels;
  labels.reserve(scale.ticks.size());
  for (const Tick& tick : scale.ticks) labels.push_back(tick.label);
  return labels;
}

TEST(Scale, HasRoundTicksAroundItsRange) {
  EXPECT_THAT(labels_of(linear_scale(0, 0.055, format_seconds)),
              ElementsAre("0", "20 ms", "40 ms", "60 ms"));
  EXPECT_THAT(labels_of(logarithmic_scale(4096, 1048576, 2, format_bytes)),
              ElementsAre("4 KiB", "16 KiB", "64 KiB", "256 KiB", "1 MiB"));
}

TEST(Scale, EveryLabelIsItsTicksValueHoweverNarrowTheRange) {
  for (const double low : {1.0004e-9, 9.97e-6, 3.333e-3, 0.9999}) {
    for (const double factor : {1.0, 1.00001, 1.013, 1.4, 19.0, 5000.0}) {
      const Scale scale = time_scale(low, low * factor);
      EXPECT_TRUE(scale.holds(low) && scale.holds(low * factor)) << low << " " << factor;
      for (const Tick& tick : scale.ticks) {
        EXPECT_NEAR(tick.label == "0" ? 0 : parse_seconds(tick.label), tick.value,
                    1e-9 * tick.value);
      }
    }
  }
}

TEST(Scale, KeepsWhatIsNotFiniteOnTheChart) {
  constexpr double kInfinite = std::numeric_limits<double>::infinity();
  const Scale scale = linear_scale(0, kInfinite, format_seconds);
  EXPECT_EQ(scale.share(kInfinite), 1);
  EXPECT_EQ(scale.share(std::numeric_limits<double>::quiet_NaN()), 0);
}

TEST(Plot, APointAndItsIntervalLieWhereTheirValuesSay) {
  const std::string html = html_of(Plot{.x = {.low = 1, .high = 10000, .logarithmic = true},
                                        .y = {.low = 0, .high = 200},
                                        .series = {{"", {{10, 150, Interval{140, 300}, "tip"}}}}});
  EXPECT_THAT(html, HasSubstr(R"(<svg x="25.00%" y="25.00%"><title>)"));
  EXPECT_THAT(html, HasSubstr(R"(x1="25.00%" y1="30.00%" x2="25.00%" y2="0.00%")"));
  EXPECT_THAT(html, HasSubstr(R"(y="30.00%"><path class="interval")"));
  EXPECT_THAT(html, Not(HasSubstr(R"(y="0.00%"><path)"))) << "an end beyond the chart has no cap";
}

TEST(RowChart, ABarIsAsLongAsItsValue) {
  const std::string html = html_of(RowChart{
      {{.value = 3, .interval = Interval{2, 3.5}, .mark = RowChart::Mark::bar}}, {0, 4}, 1});
  EXPECT_THAT(html, HasSubstr(R"(class="bar" x="0.00%" width="75.00%")"));
  EXPECT_THAT(html, HasSubstr(R"(class="interval" x1="50.00%" x2="87.50%")"));
  EXPECT_THAT(html, HasSubstr(R"(class="reference" x1="25.00%")"));
}

}  // namespace
}  // namespace gpubench::doc

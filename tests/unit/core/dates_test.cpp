#include "core/dates.h"

#include <gtest/gtest.h>

namespace gpubench {
namespace {

TEST(Dates, AreWrittenInUtcAndReadInAnyZone) {
  constexpr std::time_t kNoon = 1'798'718'400;
  EXPECT_EQ(format_date(kNoon), "2026-12-31T12:00:00Z");
  EXPECT_EQ(parse_date("2026-12-31T12:00:00Z"), kNoon);
  EXPECT_EQ(parse_date("2026-12-31T17:30:00+05:30"), kNoon);
  for (const char* text : {"", "2026-12-31", "2026-12-31T12:00:00", "2026-12-31T12:00:00Z or so"}) {
    EXPECT_EQ(parse_date(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace gpubench

#include "core/text.h"

#include "support/support.h"

namespace gpubench::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Text, AnUnknownNameGetsTheNearestValidOne) {
  constexpr auto kValid = names("bias", "batch", "hidden_size", "bytes");
  EXPECT_EQ(choose(" BATCH ", kValid, "key"), 1);
  EXPECT_EQ(error_from([&] { choose("bites", kValid, "key"); }),
            "unknown key 'bites'; did you mean 'bytes'? (valid: bias, batch, hidden_size, bytes)");
  EXPECT_THAT(unknown_name("key", "Hidden", kValid), HasSubstr("mean 'hidden_size'?"));
  EXPECT_THAT(unknown_name("key", "bacth", kValid), HasSubstr("mean 'batch'?"));
  EXPECT_EQ(unknown_name("key", "bytes", {}), "unknown key 'bytes'");
}

TEST(Text, NamesThatTheUserChoseAreListedSafelyAndBriefly) {
  const std::string endless(1U << 20U, 'a');
  std::vector<std::string_view> valid(1000, "other");
  valid.front() = "up\x1b[2Jload";
  valid[1] = endless;
  const std::string message = unknown_name("benchmark", "up[2Jload", valid);
  EXPECT_THAT(message, HasSubstr("did you mean 'up\\x1b[2Jload'?"));
  EXPECT_EQ(message.find('\x1b'), std::string::npos);
  EXPECT_LT(message.size(), 1000);
}

TEST(Text, QuotationsCannotDriveATerminalOrRunOn) {
  EXPECT_EQ(printable("a\nb\x1b[0m\u009b\u00e9"), "a\\nb\\x1b[0m\\u009b\u00e9");
  const std::string start(119, 'x');
  EXPECT_EQ(in_quotes(start + "\u00e9 and more"), "'" + start + "...'");
}

TEST(Text, WidthCountsColumns) {
  EXPECT_EQ(display_width("plain"), 5);
  EXPECT_EQ(display_width("\u00b5s"), 2);
  EXPECT_EQ(display_width("\u65e5\u672c"), 4);
  EXPECT_EQ(display_width("e\u0301"), 1);
  EXPECT_EQ(display_width("a\xff"), 2);
}

TEST(Text, GlobsCrossSlashesAndAPastedIdMatchesItself) {
  EXPECT_TRUE(glob_matches("copy*=h2d", "copy/bytes=1/direction=h2d"));
  EXPECT_FALSE(glob_matches("copy", "copy/bytes=1"));
  EXPECT_TRUE(glob_matches("copy[a]/bytes=1", "copy[a]/bytes=1"));
  EXPECT_THAT(split("a, b,,", ','), ElementsAre("a", "b", "", ""));
}

}  // namespace
}  // namespace gpubench::test

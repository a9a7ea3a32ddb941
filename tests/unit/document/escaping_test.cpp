#include "document/escaping.h"

#include <gtest/gtest.h>

namespace gpubench {
namespace {

TEST(Legible, KeepsValidTextAndSpellsOutTheRest) {
  EXPECT_EQ(legible("é大😀"), "é大😀");
  EXPECT_EQ(legible(std::string("a\0\n\x1b", 4)), R"(a\x00\n\x1b)");
  EXPECT_EQ(legible("\xff\xe5\xa4"), R"(\xff\xe5\xa4)");
  EXPECT_EQ(legible("\xe0\x80\xbc"), R"(\xe0\x80\xbc)") << "an overlong <";
  EXPECT_EQ(legible("\xed\xa0\x80"), R"(\xed\xa0\x80)") << "a surrogate";
  EXPECT_EQ(legible("\xf4\x90\x80\x80"), R"(\xf4\x90\x80\x80)") << "beyond Unicode";
  EXPECT_EQ(legible("\xef\xbf\xbf\xe2\x80\xa8"), R"(\uffff\u2028)");
}

TEST(Legible, IsClippedBetweenCharacters) {
  EXPECT_EQ(clipped("大大", 5), "大...");
  EXPECT_EQ(clipped("大大", 6), "大大");
}

TEST(Xml, EscapesWhatEndsTextOrAnAttribute) {
  EXPECT_EQ(escape_xml("<a b=\"'&]]>\x01"), R"(&lt;a b=&quot;&#39;&amp;]]&gt;\x01)");
}

TEST(Markdown, LeavesProseAndFiguresAlone) {
  const std::string prose = "time +7.0%, from 1.10 ms (read+write, GB/s): warm-up isn't over.";
  EXPECT_EQ(escape_markdown(prose), prose);
}

TEST(Markdown, PutsWhatAForgeWouldActOnInCode) {
  for (const std::string word :
       {"@team",    "#12",     "GH-12",    "!3",  "%3",  "~bug", ":tada:", "www.a.org",
        "http://a", "a@b.org", "deadbeef", "*a*", "_a_", "<b>",  "&lt;a",  "[a](b)",
        "[1]:",     "$x$",     "/close",   "-",   "1.",  ">",    "---",    "a\\"}) {
    EXPECT_EQ(escape_markdown(word + " b"), "`" + word + "` b");
  }
  EXPECT_EQ(escape_markdown("a_b, c"), "`a_b`, c");
}

TEST(Markdown, CodeCannotBeClosedFromWithin) {
  EXPECT_EQ(escape_markdown("a``b", MarkdownAs::code), "```a``b```");
  EXPECT_EQ(escape_markdown("`a", MarkdownAs::code), "`` `a ``");
  EXPECT_EQ(escape_markdown("a ``` b", MarkdownAs::shell_block), "````sh\na ``` b\n````\n");
}

}  // namespace
}  // namespace gpubench

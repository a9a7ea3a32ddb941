#include "document/writers.h"

#include <gmock/gmock.h>

#include <sstream>

namespace gpubench::doc {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

std::string written(const Document& document, Medium medium) {
  std::ostringstream out;
  if (medium == Medium::text) write_text(out, Painter(false), document);
  if (medium == Medium::markdown) write_markdown(out, document);
  if (medium == Medium::html) write_html(out, document);
  return out.str();
}

Document with_blocks(std::vector<Block> blocks) {
  return {.sections = {{.blocks = std::move(blocks)}}};
}

Table numbered(std::string_view noun, int rows, std::size_t width) {
  Table table{{{"n"}}, {}, noun};
  for (int i = 0; i < rows; ++i)
    table.rows.push_back({{std::string(width, 'x') + std::to_string(i)}});
  return table;
}

TEST(TextWriter, AlignsWideCharactersAndDropsEmptyColumns) {
  const Table table{{{"name"}, {"unused"}, {"n", true}},
                    {{{"大大大"}, {}, {"1"}}, {{"a"}, {}, {"100"}}}};
  EXPECT_EQ(written(with_blocks({table}), Medium::text),
            "  name      n\n  大大大    1\n  a       100\n");
}

TEST(Writers, ShowEveryTextAndEscapeIt) {
  int count = 0;
  const auto next = [&] { return "<" + std::to_string(++count) + "\x1b>"; };
  const auto table = [&] { return Table{{{next()}}, {{{next()}}}}; };
  const auto list = [&] {
    return List{
        "item", List::Style::cards, {{next(), next(), "", next(), {{next(), next()}}, next()}}};
  };
  const Document document{
      .banner = {.summary = next(), .notes = {next()}},
      .sections = {{.title = next(),
                    .blocks = {Cell{next()}, Heading{next(), next()}, Lines{{next(), next()}},
                               table(), list(), Fold{"more", table()}, Fold{"more", list()}}}},
      .appendices = {with_blocks({Cell{next()}})}};
  for (int i = 1; i <= count; ++i) {
    const std::string inner = std::to_string(i) + R"(\x1b)";
    EXPECT_THAT(written(document, Medium::text), HasSubstr("<" + inner + ">"));
    EXPECT_THAT(written(document, Medium::markdown),
                testing::AnyOf(HasSubstr("`<" + inner + ">`"), HasSubstr("sh\n<" + inner + ">\n")));
    EXPECT_THAT(written(document, Medium::html), HasSubstr("&lt;" + inner + "&gt;"));
  }
}

TEST(MarkdownWriter, ABarDoesNotEndACell) {
  const Table table{{{.title = "id", .code = true}}, {{{"a|b\n"}}, {{R"(a\|b)"}}}};
  EXPECT_THAT(written(with_blocks({table}), Medium::markdown),
              HasSubstr("| `a\\|b\\n` |\n| `a\\\\x7cb` |\n"));
}

TEST(MarkdownWriter, OnlyACommentIsCutAndALongTableLeavesRoomForTheNext) {
  Document document =
      with_blocks({Fold{"all", numbered("first", 2000, 90)}, numbered("second", 3, 1)});
  EXPECT_THAT(written(document, Medium::markdown), HasSubstr("x1999 |"));
  document.is_comment = true;
  const std::string comment = written(document, Medium::markdown);
  EXPECT_LT(comment.size(), 63'000);
  EXPECT_THAT(comment, HasSubstr("|\n\n</details>\n\n| n |\n| --- |\n| x0 |\n| x1 |\n| x2 |\n"));
  EXPECT_THAT(comment, EndsWith(" firsts. JUnit and JSON have every case.\n"));
}

TEST(MarkdownWriter, NothingFollowsAHeadingThatWasLeftOut) {
  std::vector<Block> blocks(6, numbered("row", 10, 990));
  blocks.insert(blocks.end(), {Heading{"second device"}, Lines{{"", std::string(999, 'y')}},
                               Lines{{"", std::string(999, 'y')}}, Heading{"third device"},
                               Lines{{"", std::string(999, 'y')}}, Cell{"short"}});
  Document document = with_blocks(blocks);
  document.is_comment = true;
  const std::string comment = written(document, Medium::markdown);
  EXPECT_THAT(comment, Not(HasSubstr("third device")));
  EXPECT_THAT(comment, Not(HasSubstr("short")));
  EXPECT_THAT(comment, HasSubstr("1 paragraph"));
}

}  // namespace
}  // namespace gpubench::doc

#include "model/consequences.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <set>

namespace gpubench {
namespace {

// Each code in the manual's tables, with what they say of it.
std::set<std::string> documented_codes() {
  std::ifstream page(GPUBENCH_TEST_DATA "/../../docs/results.md");
  std::set<std::string> found;
  std::string section;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("## ")) section = line.substr(3);
    if (section != "Reasons" && section != "Warnings" && section != "Notes") continue;
    const bool is_heading = line.starts_with("| `code`") || line.starts_with("| `reason_code`");
    if (is_heading || !line.starts_with("| `")) continue;
    const std::vector<std::string> cells = split(line.substr(1), '|');
    const std::string meaning =
        section == "Reasons" ? fmt::format("{} {}", trim(cells.at(1)), trim(cells.at(2))) : section;
    for (const std::string& quoted : split(cells.at(0), ',')) {
      const std::string_view name = trim(quoted);
      found.insert(fmt::format("{}: {}", name.substr(1, name.size() - 2), trim(meaning)));
    }
  }
  return found;
}

TEST(Consequences, TheManualSaysWhatTheTableDoes) {
  const std::map<Severity, std::string> words{
      {Severity::remark, "Notes"},   {Severity::caveat, "Warnings"},
      {Severity::label, "Warnings"}, {Severity::cut_off, "cut off"},
      {Severity::skip, "skipped"},   {Severity::failure, "failed"}};
  std::set<std::string> expected;
  for (const std::string_view name : kCodeNames) {
    const Consequence consequence = consequence_of(Code::read(name));
    const int status = static_cast<int>(consequence.exit_status);
    expected.insert(fmt::format("{}: {}{}", name, words.at(consequence.severity),
                                status == 0 ? "" : fmt::format(" {}", status)));
    if (consequence.severity == Severity::cut_off)
      expected.insert(fmt::format("{}: Warnings", name));
  }
  EXPECT_THAT(documented_codes(), testing::ContainerEq(expected));
}

TEST(Consequences, AnUnknownCodeSurvivesAndFailsNothing) {
  const Code code = Code::read("from_a_later_release");
  EXPECT_EQ(code.name(), "from_a_later_release");
  EXPECT_EQ(consequence_of(code).severity, Severity::caveat);
  EXPECT_EQ(Code::read("hang"), Code(Failure::hang));
}

}  // namespace
}  // namespace gpubench

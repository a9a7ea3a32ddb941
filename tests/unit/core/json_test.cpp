#include <gmock/gmock.h>

#include <cmath>
#include <sstream>

#include "core/json/reader.h"
#include "core/json/writer.h"
#include "support/support.h"

namespace gpubench {
namespace {

struct Reading {
  std::string sensor;
  double share = 0.5;
  std::optional<int> count = 7;
};

}  // namespace

template <>
inline constexpr auto kFields<Reading> = [](auto& visit, auto& reading) {
  visit(field("sensor", reading.sensor, kRequired), field("share", reading.share, {.most = 1}),
        field("count", reading.count));
};

namespace test {
namespace {

using testing::HasSubstr;

std::string read_and_written(const std::string& text, JsonRules rules) {
  const JsonReader reader(text, rules);
  return to_json(reader.top().as<std::vector<Reading>>());
}

std::string json_refusal(const std::string& text, JsonRules rules) {
  return error_from([&] { read_and_written(text, rules); });
}

TEST(JsonWriter, WritesStrictJsonWhateverItIsGiven) {
  JsonWriter json;
  json.object().add("nan", NAN).add("text", "a\"\\\n\xff[\u00e9\xe2").add("tiny", 1e-300);
  json.array("list").add({}, true).object().end().end().add("whole", 4096.0).add("\xff", -0.0);
  EXPECT_EQ(json.end().text(), R"({"nan":null,"text":"a\"\\\n�[é�","tiny":1e-300,)"
                               R"("list":[true,{}],"whole":4096,"�":-0.0})");
}

TEST(JsonWriter, MixesLayouts) {
  std::ostringstream out;
  JsonWriter json(out);
  json.object({}, JsonLayout::indented).add("flat", std::vector{1, 2});
  json.array("lines", JsonLayout::indented).object().add("a", 1).end().add({}, 2).end().end();
  EXPECT_EQ(out.str(), "{\n  \"flat\": [1,2],\n  \"lines\": [\n    {\"a\":1},\n    2\n  ]\n}\n");
}

TEST(JsonWriter, HoldsBackNoMoreThanABlock) {
  std::ostringstream out;
  JsonWriter json(out);
  json.array();
  for (int item = 0; item < 1000; ++item) json.add({}, Reading{std::string(1000, 'x')});
  EXPECT_GT(out.str().size(), 900'000);
}

TEST(JsonReader, ACopyKeepsEveryValue) {
  const std::string text = R"({"z":[18446744073709551615,-3,2.0,0.1,null,false],"a":{"":"\n"}})";
  const JsonReader reader(text, JsonRules::strict);
  EXPECT_EQ(to_json(reader.top()), text);
}

TEST(JsonReader, OnlyATolerantOneFillsGaps) {
  const std::string sparse = R"([{"sensor": "a", "other": 1}])";
  const std::string not_a_number = R"([{"sensor": "a", "share": NaN, "count": null}])";
  for (const std::string& text : {sparse, not_a_number}) {
    EXPECT_EQ(read_and_written(text, JsonRules::tolerant),
              R"([{"sensor":"a","share":0.5,"count":7}])");
  }
  EXPECT_EQ(json_refusal(sparse, JsonRules::strict), "[0] lacks 'share'");
  EXPECT_THAT(json_refusal(not_a_number, JsonRules::strict), HasSubstr("line 1, column 27"));
  const std::string whole = R"([{"sensor":"a","share":1,"count":null}])";
  EXPECT_EQ(read_and_written(whole, JsonRules::strict), whole);
}

TEST(JsonReader, FindsFieldsInAnyOrder) {
  EXPECT_EQ(
      read_and_written(R"([{"count":3,"other":0,"share":1,"sensor":"a"}])", JsonRules::strict),
      R"([{"sensor":"a","share":1,"count":3}])");
}

TEST(JsonReader, NamesThePlaceAndTheCause) {
  using namespace std::string_literals;
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"([{"sensor": "a"}, {}])", "[1] lacks 'sensor'"},
      {R"([{"sensor": "a", "share": 2}])", "[0].share must be from 0 to 1, but is 2"},
      {R"([{"sensor": "a", "count": 1.5}])", "[0].count must be a whole number"},
      {"{\n\"a\": \"caf\xe9\"}", "line 2 is not UTF-8"},
      {"{\"a\": \"caf\xc3", "truncated"},
      {"[]\0 1"s, "line 1, column 3"},
      {"[0.0000000001e-2147483639, x]", "column 28"},
      {std::string(100'000, '['), "nested too deeply"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(json_refusal(text, JsonRules::tolerant), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace test
}  // namespace gpubench

#include "core/safetensors.h"

#include <fmt/format.h>

#include "support/property.h"
#include "support/support.h"

namespace gpubench::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class SafetensorsFile : public testing::Test {
 protected:
  Safetensors open(const std::string& bytes) {
    return Safetensors(folder_.write("data.safetensors", bytes));
  }
  std::string refusal(const std::string& bytes) {
    std::string message = error_from([&] { std::ignore = open(bytes).floats("x"); });
    EXPECT_THAT(message, HasSubstr("data.safetensors"));
    return message;
  }
  static std::string one_tensor(const char* type, const char* shape, const char* offsets,
                                std::string_view data = "0123456789abcdef") {
    return safetensors_bytes(
        fmt::format(R"({{"x": {{"dtype": "{}", "shape": {}, "data_offsets": {}}}}}  )", type, shape,
                    offsets),
        data);
  }

 private:
  TempFolder folder_;
};

TEST_F(SafetensorsFile, GivesShapesValuesAndMetadata) {
  const Safetensors file =
      open(safetensors_bytes({{"a", {{1}, {7}}}, {"b", {{2, 1}, {1.5, -2}}}}, {{"seed", "3"}}));
  EXPECT_THAT(file.at("b").shape, ElementsAre(2, 1));
  EXPECT_THAT(file.floats("b"), ElementsAre(1.5, -2));
  EXPECT_EQ(file.metadata().at("seed"), "3");
  EXPECT_THAT(error_from([&] { std::ignore = file.at("c"); }), HasSubstr("no tensor 'c'"));
}

TEST_F(SafetensorsFile, ReadsEachFloatingPointTypeAtAnyAlignment) {
  using namespace std::string_view_literals;
  const auto value = [&](const char* type, const char* offsets, std::string_view data) {
    return open(one_tensor(type, "[]", offsets, data)).floats("x");
  };
  EXPECT_THAT(value("F16", "[1, 3]", "_\x00\x3e"sv), ElementsAre(1.5));
  EXPECT_THAT(value("BF16", "[1, 3]", "_\xc0\x3f"sv), ElementsAre(1.5));
  EXPECT_THAT(value("F64", "[1, 9]", "_\0\0\0\0\0\0\xf8\x3f"sv), ElementsAre(1.5));
}

TEST_F(SafetensorsFile, DamageIsRefusedByName) {
  EXPECT_THAT(refusal(""), HasSubstr("not a safetensors file"));
  EXPECT_THAT(refusal("version https://git-lfs"), HasSubstr("not a safetensors file"));
  EXPECT_THAT(refusal(std::string(8, '\xff') + "{}"), HasSubstr("its header claims"));
  EXPECT_THAT(refusal(safetensors_bytes("{\"x\": ", "")), HasSubstr("header is damaged"));
  EXPECT_THAT(refusal(safetensors_bytes("{\"x\": 3}", "")), HasSubstr("header is damaged"));
  EXPECT_THAT(refusal(one_tensor("F32", "[5]", "[0, 20]")), HasSubstr("bytes 0 to 20 of 16"));
  EXPECT_THAT(refusal(one_tensor("F32", "[1]", "[8, 4]")), HasSubstr("bytes 8 to 4 of 16"));
  EXPECT_THAT(refusal(one_tensor("F32", "[3]", "[0, 16]")), HasSubstr("has 16 bytes"));
  EXPECT_THAT(refusal(one_tensor("F32", "[4611686018427387908]", "[0, 16]")),
              HasSubstr("has 16 bytes"));
  EXPECT_THAT(refusal(one_tensor("I64", "[2]", "[0, 16]")), HasSubstr("has type 'I64'"));
  for (const char* shape : {"[-2, -2]", "[4.5]", "[1e30]", "[18446744073709551615]", "4"}) {
    EXPECT_THAT(refusal(one_tensor("F32", shape, "[0, 16]")), HasSubstr("damaged")) << shape;
  }
  for (const char* offsets : {"[-4, 12]", "[0.5, 16]", "[0, 1e30]", "[0]", "[0, 16, 16]"}) {
    EXPECT_THAT(refusal(one_tensor("F32", "[4]", offsets)), HasSubstr("damaged")) << offsets;
  }
}

TEST_F(SafetensorsFile, EveryTruncationIsRefused) {
  const std::string whole = one_tensor("F32", "[4]", "[0, 16]");
  EXPECT_EQ(open(whole).floats("x").size(), 4);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(refusal(whole.substr(0, size)), HasSubstr("cannot use")) << size;
  }
}

TEST_F(SafetensorsFile, AChangedByteIsRefusedOrLeavesAWholeTensor) {
  EXPECT_TRUE(holds([&](char byte) {
    std::string bytes = one_tensor("F32", "[2, 2]", "[0, 16]");
    bytes[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, bytes.size()))] = byte;
    try {
      RC_ASSERT(open(bytes).floats("x").size() == 4U);
    } catch (const InputError& error) {
      RC_ASSERT(std::string_view(error.what()).starts_with("cannot use"));
    }
  }));
}

}  // namespace
}  // namespace gpubench::test

// Files, safetensors, and the text of messages.
#include "core/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <thread>

#include "core/descriptor.h"
#include "core/heartbeat.h"
#include "core/text.h"
#include "support/property.h"
#include "support/support.h"

namespace gpubench::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

void write_text(const fs::path& path, const std::string& text) {
  write_atomically(path, [&](std::ostream& stream) { stream << text; });
}

std::string content_of(const fs::path& path) { return read_file(path, 1U << 20U); }

std::ptrdiff_t files_in(const TempFolder& folder) {
  return std::distance(fs::directory_iterator(folder.path()), {});
}

TEST(AtomicWrite, AReaderSeesTheOldFileUntilTheNewOneIsWhole) {
  TempFolder folder;
  const fs::path path = folder.write("results.json", "old");
  fs::permissions(path, fs::perms{0640});
  write_atomically(path, [&](std::ostream& stream) {
    stream << "new" << std::flush;
    EXPECT_EQ(content_of(path), "old");
  });
  EXPECT_EQ(content_of(path), "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms{0640});
  EXPECT_EQ(files_in(folder), 1);
}

TEST(AtomicWrite, AWriterThatThrowsLeavesNoTrace) {
  TempFolder folder;
  const fs::path path = folder.write("results.json", "old");
  const auto give_up = [](std::ostream& stream) {
    stream << "half" << std::flush;
    throw InputError("no more");
  };
  EXPECT_EQ(error_from([&] { write_atomically(path, give_up); }), "no more");
  EXPECT_EQ(content_of(path), "old");
  EXPECT_EQ(files_in(folder), 1);
}

TEST(AtomicWrite, RunningOutOfRoomKeepsTheOldFile) {
  TempFolder folder;
  const fs::path path = folder.write("results.json", "old");
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &before), 0);
  const rlimit small{.rlim_cur = 1U << 16U, .rlim_max = before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  const std::string message =
      error_from<CouldNotTell>([&] { write_text(path, std::string(2 * small.rlim_cur, 'x')); });
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(message, AllOf(HasSubstr("results.json"), HasSubstr("File too large")));
  EXPECT_EQ(content_of(path), "old");
  EXPECT_EQ(files_in(folder), 1);
}

TEST(AtomicWrite, ALinkIsFollowedEvenToAFileThatIsNotThereYet) {
  const TempFolder folder;
  fs::create_symlink("target.csv", folder.path() / "latest.csv");
  write_text(folder.path() / "latest.csv", "rows");
  EXPECT_TRUE(fs::is_symlink(folder.path() / "latest.csv"));
  EXPECT_EQ(content_of(folder.path() / "target.csv"), "rows");
}

TEST(AtomicWrite, APipeIsWrittenToAndNotReplaced) {
  const TempFolder folder;
  const fs::path pipe = folder.path() / "pipe.json";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  check_writable(pipe);
  const std::jthread writer([&] { write_text(pipe, "through"); });
  EXPECT_EQ(content_of(pipe), "through");
  EXPECT_TRUE(fs::is_fifo(pipe));
}

TEST(AtomicWrite, AHopelessPathIsRefusedBeforehand) {
  TempFolder folder;
  const fs::path file = folder.write("file", "kept");
  const auto refusal = [](const fs::path& path) {
    return error_from([&] { check_writable(path); });
  };
  EXPECT_THAT(refusal(folder.path()), HasSubstr("it is a folder"));
  EXPECT_THAT(refusal(folder.path() / "absent/out.json"), HasSubstr("absent' does not exist"));
  EXPECT_THAT(refusal(file / "out.json"), HasSubstr("Not a directory"));
  EXPECT_THAT(refusal(folder.path() / std::string(300, 'n')), HasSubstr("too long"));
  EXPECT_THAT(refusal(""), HasSubstr("empty"));
  check_writable(file);
  check_writable(folder.path() / "new.json");
  EXPECT_EQ(content_of(file), "kept");
  EXPECT_EQ(files_in(folder), 1);
}

TEST(ReadFile, StopsAtTheLimitAndSaysWhyItCannotRead) {
  TempFolder folder;
  const fs::path path = folder.write("suite.yaml", std::string(1025, '\0'));
  EXPECT_EQ(read_file(path, 1025), std::string(1025, '\0'));
  EXPECT_THAT(error_from([&] { read_file(path, 1024); }), HasSubstr("over the limit of 1KiB"));
  EXPECT_THAT(error_from([] { read_file("/dev/zero", 1024); }), HasSubstr("over the limit"));
  EXPECT_THAT(error_from([&] { content_of(folder.path()); }), HasSubstr("Is a directory"));
  EXPECT_THAT(error_from([&] { content_of(folder.path() / "absent"); }), HasSubstr("No such file"));
}

TEST(ReadFile, TheHashIsTheOneThatXxh128sumPrints) {
  EXPECT_EQ(content_hash(""), "xxh128:99aa06d3014798d86001c324468d497f");
  EXPECT_NE(content_hash("a"), content_hash("b"));
}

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

TEST(Heartbeat, ReachesOnlyALivingListenerOnTheSameThread) {
  int beats = 0;
  {
    const HeartbeatListener listener(0, [&] { ++beats; });
    heartbeat();
    std::thread(heartbeat).join();
  }
  heartbeat();
  const HeartbeatListener patient(3600, [&] { ++beats; });
  heartbeat();
  EXPECT_EQ(beats, 1);
}

}  // namespace
}  // namespace gpubench::test

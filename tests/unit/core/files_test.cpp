#include "core/files.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <thread>

#include "support/support.h"

namespace gpubench::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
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
  EXPECT_EQ(file_hash("/proc/self/exe"), content_hash(read_file("/proc/self/exe", SIZE_MAX)));
}

}  // namespace
}  // namespace gpubench::test

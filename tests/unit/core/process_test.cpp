#include "core/process.h"

#include <fcntl.h>

#include "core/descriptor.h"
#include "core/files.h"
#include "core/temporary_folder.h"
#include "support/support.h"

namespace gpubench::test {
namespace {

TEST(Process, GetsItsEnvironmentAndDescriptorsAndGivesItsStatus) {
  const TemporaryFolder folder;
  const Descriptor file(
      open((folder.path() / "out").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  Process shell(
      {"name", "-c", "echo $0 $WORD; exit 7"},
      {.program = "/bin/sh", .environment = {{"WORD", "a=b"}}, .descriptors = {{1, file.get()}}});
  EXPECT_EQ(shell.wait().text(), "exited with status 7");
  EXPECT_EQ(read_file(folder.path() / "out", 100), "name a=b\n");
}

TEST(Process, MayIgnoreInterruptionsButNotAKill) {
  Process sleeper({"/bin/sleep", "600"}, {.ignores_interruptions = true});
  EXPECT_FALSE(sleeper.wait_for(0));
  sleeper.send(SIGTERM);
  sleeper.kill();
  const ProcessExit exit = sleeper.wait();
  EXPECT_EQ(exit.status, std::nullopt);
  EXPECT_EQ(exit.signal, SIGKILL);
}

TEST(Process, AProgramThatCannotStartIsNamedWithTheCause) {
  EXPECT_EQ(error_from([] { Process({"/absent", "x"}).wait(); }),
            "'/absent' cannot be started: No such file or directory");
}

TEST(Process, AFailureToStartIsReportedWhicheverDescriptorsTheChildGets) {
  const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  ProcessOptions options;
  for (int theirs = 3; theirs < 64; ++theirs)
    options.descriptors.emplace_back(theirs, nowhere.get());
  EXPECT_EQ(error_from([&] { Process({"/absent"}, options).wait(); }),
            "'/absent' cannot be started: No such file or directory");
}

}  // namespace
}  // namespace gpubench::test

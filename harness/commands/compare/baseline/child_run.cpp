#include "commands/compare/baseline/child_run.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "core/descriptor.h"
#include "formats/read_results.h"
#include "run/interruption.h"
#include "run/launcher.h"
#include "run/worker_process.h"

namespace gpubench {
namespace {

namespace fs = std::filesystem;

void redirect(int stream, const fs::path& file) {
  const int opened = open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (opened < 0) _exit(static_cast<int>(ExitStatus::could_not_tell));
  dup2(opened, stream);
}

[[noreturn]] void become(std::vector<std::string>& command, const fs::path& folder) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  undo_openmp_binding();
  forget_rank();
  redirect(STDOUT_FILENO, "/dev/null");
  redirect(STDERR_FILENO, folder / "errors");
  // The parent holds the devices' real locks, so that no other run comes between the two sides.
  setenv("GPUBENCH_LOCK_DIR", folder.c_str(), 1);
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  execv(words.front(), words.data());
  const std::string cause = errno_text();
  fmt::print(stderr, "{} cannot be started: {}\n", in_quotes(command.front()), cause);
  _exit(static_cast<int>(ExitStatus::bad_input));
}

std::string last_error(const fs::path& log) {
  constexpr std::string_view kPrefix = "gpubench: error: ";
  std::ifstream in(log);
  std::string error;
  std::string last = "it said nothing";
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with(kPrefix)) error = line.substr(kPrefix.size());
    if (!trim(line).empty()) last = line;
  }
  return error.empty() ? last : error;
}

}  // namespace

ChildRuns::ChildRuns() {
  std::error_code error;
  std::string name = fs::temp_directory_path(error) / "gpubench-XXXXXX";
  if (error || mkdtemp(name.data()) == nullptr) {
    throw CouldNotTell("cannot make a folder in TMPDIR: " +
                       (error ? error.message() : errno_text()));
  }
  folder_ = name;
}

ChildRuns::~ChildRuns() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void ChildRuns::check(std::vector<std::string> command, const std::string& who) const {
  execute(std::move(command), who, [] {});
}

Results ChildRuns::run(std::vector<std::string> command, const std::string& who,
                       const std::function<void()>& while_waiting, Workloads workloads) const {
  const fs::path file = execute(std::move(command), who, while_waiting);
  try {
    return read_results(file, workloads);
  } catch (const InputError& error) {
    throw CouldNotTell(fmt::format("the results of {} cannot be read: {}", who, error.what()));
  }
}

fs::path ChildRuns::execute(std::vector<std::string> command, const std::string& who,
                            const std::function<void()>& while_waiting) const {
  fs::path file = folder_ / "results.json";
  for (const char* ending : {"", ".journal"}) fs::remove(file.string() + ending);
  command.insert(command.end(), {"-o", file});
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  const pid_t child = fork();
  if (child < 0) throw CouldNotTell(fmt::format("cannot start {}: {}", who, errno_text()));
  if (child == 0) become(command, folder_);

  int status = 0;
  for (bool told = false; waitpid(child, &status, WNOHANG) == 0;) {
    if (interruption() && !std::exchange(told, true)) kill(child, SIGTERM);
    while_waiting();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  throw_if_interrupted();
  if (std::error_code error; fs::exists(file, error)) return file;
  const std::string why = fmt::format("{}: {}", who, last_error(folder_ / "errors"));
  if (WIFEXITED(status) && WEXITSTATUS(status) == static_cast<int>(ExitStatus::bad_input)) {
    throw InputError(why);
  }
  throw CouldNotTell(why);
}

}  // namespace gpubench

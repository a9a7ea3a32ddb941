#include "commands/compare/baseline/child_run.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <fstream>
#include <thread>

#include "core/descriptor.h"
#include "core/process.h"
#include "core/text.h"
#include "formats/read_results.h"
#include "run/interruption.h"
#include "run/launcher.h"
#include "run/worker_process.h"

namespace gpubench {
namespace {

namespace fs = std::filesystem;

Process start_child(const std::vector<std::string>& command, const std::string& who,
                    const fs::path& folder) try {
  const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  const Descriptor errors(
      open((folder / "errors").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!nowhere.valid() || !errors.valid()) {
    throw CouldNotTell(fmt::format("cannot start {}: {}", who, errno_text()));
  }
  ProcessOptions options{
      .descriptors = {{STDERR_FILENO, errors.get()}, {STDOUT_FILENO, nowhere.get()}},
      .processors = processors_before_openmp_binding(),
      .signal_if_orphaned = SIGTERM};
  forget_rank(options.environment);
  // The parent holds the devices' real locks, so that no other run comes between the two sides.
  options.environment["GPUBENCH_LOCK_DIR"] = folder;
  return Process(command, options);
} catch (const InputError& error) {
  throw InputError({who}, error.what());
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
  fs::path file = folder_.path() / "results.json";
  for (const char* ending : {"", ".journal"}) fs::remove(file.string() + ending);
  command.insert(command.end(), {"-o", file});
  Process child = start_child(command, who, folder_.path());
  for (bool told = false; !child.wait_for(0);) {
    if (interruption() && !std::exchange(told, true)) child.send(SIGTERM);
    while_waiting();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  throw_if_interrupted();
  if (std::error_code error; fs::exists(file, error)) return file;
  const std::string why = fmt::format("{}: {}", who, last_error(folder_.path() / "errors"));
  if (child.wait().status == static_cast<int>(ExitStatus::bad_input)) throw InputError(why);
  throw CouldNotTell(why);
}

}  // namespace gpubench

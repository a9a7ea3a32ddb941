#include "child.h"

#include <fcntl.h>

#include <stdexcept>

#include "core/descriptor.h"
#include "core/process.h"
#include "core/stopwatch.h"

namespace gpubench {

ChildCost run_sibling(std::vector<std::string> command, const std::filesystem::path& output) {
  command.front() = std::filesystem::read_symlink("/proc/self/exe").parent_path() / command.front();
  const Descriptor file(open(output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  const ProcessOptions options{
      .descriptors = {{STDOUT_FILENO, file.get()}, {STDERR_FILENO, nowhere.get()}}};
  const Stopwatch clock;
  const ProcessExit exit = Process(command, options).wait();
  if (exit.status != 0) {
    throw std::runtime_error(command.front() + " " + command.at(1) + " " + exit.text());
  }
  return {.seconds = clock.seconds(), .peak_bytes = exit.peak_bytes};
}

}  // namespace gpubench

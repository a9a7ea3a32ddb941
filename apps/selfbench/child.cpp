#include "child.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>

#include "core/stopwatch.h"

namespace gpubench {

ChildCost run_sibling(std::vector<std::string> command, const std::filesystem::path& output) {
  command.front() = std::filesystem::read_symlink("/proc/self/exe").parent_path() / command.front();
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  const Stopwatch clock;
  pid_t child = 0;
  const int error = posix_spawn(&child, words.front(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);

  int status = 0;
  rusage usage{};
  if (error != 0 || wait4(child, &status, 0, &usage) < 0 || status != 0) {
    throw std::runtime_error(command.front() + " " + command.at(1) + " failed");
  }
  return {.seconds = clock.seconds(), .peak_bytes = static_cast<double>(usage.ru_maxrss) * 1024};
}

}  // namespace gpubench

#include "kernels/user_kernel/python/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <map>

#include "core/descriptor.h"
#include "core/files.h"
#include "core/heartbeat.h"
#include "core/json/reader.h"
#include "core/process.h"
#include "core/stopwatch.h"
#include "device/python.h"

namespace gpubench::user_kernel::python {
namespace {

std::string contents_of(const Descriptor& file) {
  return read_file(fmt::format("/proc/self/fd/{}", file.get()), SIZE_MAX);
}

// Throws CouldNotTell unless that Python can also be a worker.
std::string ask_python(const std::string& target) {
  constexpr int kAnswerDescriptor = 3;
  constexpr double kLongest = 120;
  const Descriptor printed(memfd_create("printed", MFD_CLOEXEC));
  const Descriptor answer(memfd_create("answer", MFD_CLOEXEC));
  const std::vector<std::string> command = python_command("", {"scan", target});
  Process process(command, {.descriptors = {{STDOUT_FILENO, printed.get()},
                                            {STDERR_FILENO, printed.get()},
                                            {kAnswerDescriptor, answer.get()}}});
  std::optional<ProcessExit> exit;
  for (const Stopwatch waited; !exit && waited.seconds() < kLongest; heartbeat())
    exit = process.wait_for(0.1);
  std::string text = contents_of(answer);
  if (exit && exit->status == 0 && !text.empty()) return text;
  std::string cause = split(trim(contents_of(printed)), '\n').back();
  if (cause.empty()) cause = exit ? "it " + exit->text() : "it does not answer";
  throw CouldNotTell(fmt::format("'{}' cannot run Python functions: {}", printable(command.front()),
                                 printable(cause)));
}

CodeFiles scan(const std::string& target) try {
  const JsonReader answer(ask_python(target), JsonRules::strict);
  if (const auto error = answer.top().find("error")) throw InputError(printable(error->text()));
  CodeFiles files;
  answer.top().read_member("files", files.modules);
  files.content = read_file(files.modules.at(0), SIZE_MAX);
  for (const std::string& file : files.modules) {
    files.hash = content_hash(files.hash + file_hash(file));
    heartbeat();
  }
  return files;
} catch (const CouldNotTell& error) {
  return {.obstacle = error.what()};
}

}  // namespace

void add_target(JsonWriter& json, const Routine& routine) {
  json.add("path", routine.path).add("folder", routine.folder).add("include", routine.include);
}

CodeFiles read_modules(const Routine& routine) {
  JsonWriter json;
  add_target(json.object(), routine);
  const std::string target = json.end().text();
  static std::map<std::string, CodeFiles> known;
  const auto found = known.find(target);
  return found != known.end() ? found->second : known.emplace(target, scan(target)).first->second;
}

}  // namespace gpubench::user_kernel::python

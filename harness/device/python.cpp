#include "device/python.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "core/environment.h"
#include "core/errors.h"
#include "core/text.h"
#include "device/library_places.h"

namespace gpubench {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPythonLibrary = "libgpubench-python.so";

// Its links are not followed, since a virtual environment's Python is one.
fs::path find_python() {
  const std::optional<std::string> chosen = environment("GPUBENCH_PYTHON");
  const std::string name = chosen.value_or("python3");
  std::vector<fs::path> candidates;
  if (name.find('/') != std::string::npos) {
    candidates.push_back(fs::absolute(name));
  } else {
    for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
      const std::optional<std::string> prefix = environment(variable);
      if (prefix && !chosen) candidates.push_back(fs::absolute(*prefix) / "bin" / name);
    }
    for (const std::string& folder : split(environment("PATH").value_or(""), ':')) {
      if (folder.starts_with('/')) candidates.push_back(fs::path(folder) / name);
    }
  }
  const auto found = std::ranges::find_if(candidates, is_program);
  if (found != candidates.end()) return *found;
  throw CouldNotTell(
      chosen ? fmt::format("GPUBENCH_PYTHON names '{}', which is not a program", printable(name))
             : "there is no python3 on PATH; activate an environment, or set GPUBENCH_PYTHON");
}

fs::path file_with(const void* address) {
  Dl_info about{};
  return dladdr(address, &about) != 0 ? about.dli_fname : "";
}

fs::path library_folder(const std::string& program) {
  const fs::path own = file_with(reinterpret_cast<const void*>(&find_python));
  if (program.empty() && own.filename() == kPythonLibrary) return own.parent_path();
  std::error_code error;
  const fs::path file = fs::canonical(program.empty() ? "/proc/self/exe" : program, error);
  return file.parent_path().parent_path() / "lib/gpubench";
}

}  // namespace

std::vector<std::string> python_command(const std::string& program,
                                        const std::vector<std::string>& words) {
  const fs::path folder = library_folder(program);
  const fs::path library = folder / kPythonLibrary;
  if (std::error_code error; !fs::exists(library, error)) {
    throw CouldNotTell(fmt::format("'{}' is missing; Python functions need it beside the program",
                                   printable(library.string())));
  }
  // Unbuffered, or a crash would lose what the function had printed.
  std::vector<std::string> command{find_python(), "-u", folder / "python/start.py", library,
                                   file_with(dlsym(RTLD_DEFAULT, "__cxa_demangle"))};
  command.insert(command.end(), words.begin(), words.end());
  return command;
}

}  // namespace gpubench

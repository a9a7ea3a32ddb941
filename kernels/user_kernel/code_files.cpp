#include "kernels/user_kernel/code_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/environment.h"
#include "core/files.h"
#include "core/heartbeat.h"
#include "kernels/user_kernel/elf_file.h"
#include "kernels/user_kernel/layout.h"
#include "kernels/user_kernel/python/files.h"

namespace gpubench::user_kernel {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestCode = std::size_t{2} << 30U;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

void check_ordinary(const fs::path& path) {
  if (is_pipe_or_device(path)) {
    throw InputError(fmt::format("'{}' must be an ordinary file, since each round reads it",
                                 printable(path.string())));
  }
}

std::string read_ordinary_file(const fs::path& path) {
  check_ordinary(path);
  std::string content = read_file(path, kLargestCode);
  if (content.starts_with(kByteOrderMark)) content.erase(0, kByteOrderMark.size());
  return content;
}

// The pieces of a text between those characters.
std::vector<std::string> pieces_of(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (end > 0) pieces.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

void add_file_names(std::string_view text, std::vector<std::string>& names) {
  for (std::string& piece : pieces_of(text, " \t\r\"<>(),=\\")) {
    if (piece.find('.') != std::string::npos) names.push_back(std::move(piece));
  }
}

// The compilers spell these in many ways, so this takes whatever might be a path.
void add_paths(std::string_view option, std::vector<std::string>& paths) {
  static constexpr auto kFlags = names(
      "--include-path", "--include-directory-after", "--include-directory", "--pre-include",
      "--include", "--imacros", "-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-I",
      "-Wp,", "--system-include", "-Xcompiler", "--compiler-options", "--options-file", "-optf");
  option = trim(option);
  const auto* const flag =
      std::ranges::find_if(kFlags, [&](std::string_view each) { return option.starts_with(each); });
  if (flag != kFlags.end()) {
    option = trim(option.substr(flag->size()));
    if (option.starts_with('=')) option.remove_prefix(1);
  }
  // Without a flag, it may be the value of the option before.
  if (!option.empty() && !option.starts_with('-')) paths.emplace_back(option);
  const std::vector<std::string> pieces = pieces_of(option, " \t\n,\"");
  for (const std::string& piece : pieces) {
    if (pieces.size() > 1 || (flag != kFlags.end() && piece.starts_with('-')) ||
        (piece != option && !piece.starts_with('-')))
      add_paths(piece, paths);
  }
}

// Follows every #include, also those in comments and false branches, to every file that it might
// mean. Seeing too much costs a compilation; seeing too little would run old code.
class IncludeScan {
 public:
  IncludeScan(std::vector<fs::path> folders, const std::vector<std::string>& variables,
              CodeFiles& files)
      : folders_(std::move(folders)), names_(variables.begin(), variables.end()), files_(files) {
    names_.emplace("DTYPE");
  }

  void scan(const fs::path& path, std::string_view text) {
    heartbeat();
    files_.hash = content_hash(files_.hash + content_hash(text));
    note_variables(text);
    for (std::size_t at = text.find('#'); at != std::string_view::npos;
         at = text.find('#', at + 1)) {
      const std::string_view line = text.substr(at + 1, text.find('\n', at) - at - 1);
      constexpr std::string_view kInclude = "include";
      if (trim(line).starts_with("define")) add_file_names(line, guesses_[path.parent_path()]);
      if (!trim(line).starts_with(kInclude)) continue;
      std::string_view rest = trim(line).substr(kInclude.size());
      if (rest.starts_with("_next")) rest.remove_prefix(std::string_view("_next").size());
      rest = trim(rest);
      if (rest.starts_with('"') || rest.starts_with('<')) {
        follow(path.parent_path(), rest.substr(1, rest.find_first_of("\">", 1) - 1));
      } else if (starts_line(text, at)) {
        files_.complete = false;
        add_file_names(rest, guesses_[path.parent_path()]);
      }
    }
  }

  // Where a macro names an included file, any file that a macro or one of `names` spells may be it.
  void follow_guesses(const std::vector<std::string>& names) {
    if (files_.complete) return;
    std::set<fs::path> places;
    std::set<std::string> all(names.begin(), names.end());
    do {
      for (const auto& [folder, guesses] : std::exchange(guesses_, {})) {
        places.insert(folder);
        all.insert(guesses.begin(), guesses.end());
      }
      for (const fs::path& place : places) {
        for (const std::string& name : all) follow(place, name);
      }
    } while (!guesses_.empty());
  }

  void follow(const fs::path& beside, std::string_view name) {
    std::vector<fs::path> folders = folders_;
    folders.insert(folders.begin(), beside);
    for (const fs::path& folder : folders) {
      std::error_code error;
      const fs::path path = folder / name;
      if (fs::is_regular_file(path, error) &&
          files_.paths.insert(fs::canonical(path, error)).second) {
        scan(path, read_ordinary_file(path));
      }
    }
  }

 private:
  void note_variables(std::string_view text) {
    while (!text.empty()) {
      const std::size_t length = std::ranges::find_if_not(text, is_word) - text.begin();
      if (const auto name = names_.find(text.substr(0, length)); name != names_.end())
        files_.mentioned.insert(*name);
      text.remove_prefix(std::max<std::size_t>(length, 1));
    }
  }

  static bool starts_line(std::string_view text, std::size_t at) {
    const std::string_view before = text.substr(0, at);
    return trim(before.substr(before.rfind('\n') + 1)).empty();
  }

  std::vector<fs::path> folders_;
  std::set<std::string, std::less<>> names_;
  CodeFiles& files_;
  std::map<fs::path, std::vector<std::string>> guesses_;  // By the folder of the file with them.
};

// All but NVRTC also look in these. A toolkit's own headers are in no hash.
void add_folders_of_environment(std::vector<fs::path>& folders) {
  for (const char* variable : {"CPATH", "CPLUS_INCLUDE_PATH"}) {
    for (const fs::path folder : pieces_of(environment(variable).value_or(""), ":")) {
      std::error_code error;
      if (!fs::exists(folder / "cuda_runtime.h", error) &&
          !fs::exists(folder / "hip/hip_runtime.h", error)) {
        folders.push_back(folder);
      }
    }
  }
}

// The libraries that one which calls dlopen has the names of, wherever such a name might lead.
std::set<fs::path> find_opened(const std::string& library) {
  const ElfFile elf(library);
  if (std::ranges::count(elf.symbols(), std::string_view("dlopen"), &ElfSymbol::name) == 0)
    return {};
  std::vector<fs::path> folders = elf.own_folders();
  folders.emplace_back(".");
  for (const std::string& folder : pieces_of(environment("LD_LIBRARY_PATH").value_or(""), ":"))
    folders.emplace_back(folder);
  std::set<fs::path> names;
  const std::string_view bytes = elf.bytes();
  for (std::size_t at = bytes.find(".so"); at != std::string_view::npos;) {
    const std::size_t start = bytes.rfind('\0', at) + 1;
    const std::size_t end = std::min(bytes.find('\0', at), bytes.size());
    const fs::path name = bytes.substr(start, end - start);
    const bool is_library = at + 3 == end || bytes[at + 3] == '.';
    if (is_library && !is_runtime_or_driver(name.native())) names.insert({name, name.filename()});
    at = bytes.find(".so", end);
  }
  std::set<fs::path> opened;
  for (const fs::path& name : names) {
    for (const fs::path& folder : folders) {
      std::error_code error;
      if (fs::is_regular_file(folder / name, error)) opened.insert(folder / name);
    }
  }
  return opened;
}

// Of what the user's own files may open. Vendors' libraries are too large to search in every round.
std::set<std::string> hashes_of_opened(const LinkedFiles& linked) {
  constexpr std::uintmax_t kLargestSearched = std::uintmax_t{64} << 20U;
  std::set<std::string> hashes;
  for (const LinkedFile& file : linked) {
    if (std::error_code error; fs::file_size(file.path, error) > kLargestSearched) continue;
    for (const fs::path& path : find_opened(file.path)) {
      for (const LinkedFile& part : find_linked(path)) hashes.insert(part.hash);
    }
  }
  for (const LinkedFile& file : linked) hashes.erase(file.hash);
  return hashes;
}

CodeFiles read_library(const std::string& path) {
  check_ordinary(path);
  CodeFiles files{.linked = find_linked(path)};
  if (std::error_code error; fs::is_empty(path, error))
    throw InputError(fmt::format("'{}' is empty", printable(path)));
  files.hash = files.linked.front().hash;
  for (const LinkedFile& file : std::span(files.linked).subspan(1))
    files.hash = content_hash(files.hash + file.hash);
  for (const std::string& hash : hashes_of_opened(files.linked))
    files.hash = content_hash(files.hash + hash);
  return files;
}

}  // namespace

IncludeHints include_hints(const KernelRecipe& recipe, const Routine& routine,
                           const CodeFiles& files, const Params& params) {
  IncludeHints hints;
  if (routine.kind != CodeKind::source) return hints;
  for (const std::string& option : routine.options) {
    const std::string filled = fill_in(option, params);
    add_paths(filled, hints.paths);
    add_file_names(filled, hints.names);
  }
  if (files.complete && hints.paths.empty()) return {};
  for (const Macro& macro : routine.macros) add_file_names(macro.text, hints.names);
  for (const std::string& name : recipe.variables) {
    if (const auto* text = std::get_if<std::string>(params.find(name)))
      add_file_names(*text, hints.names);
  }
  return hints;
}

CodeFiles read_code(const KernelRecipe& recipe, const Routine& routine, const IncludeHints& hints) {
  if (routine.kind == CodeKind::library) return read_library(routine.path);
  if (!routine.folder.empty()) return python::read_modules(routine);
  CodeFiles files{.content = read_ordinary_file(routine.path)};
  if (files.content.empty())
    throw InputError(fmt::format("'{}' is empty", printable(routine.path)));
  if (routine.kind == CodeKind::python) return python::read_modules(routine);
  if (routine.kind == CodeKind::image) {
    files.hash = content_hash(files.content);
    return files;
  }
  if (files.content.find('\0') != std::string::npos) {
    throw InputError(
        fmt::format("'{}' is not UTF-8 text; save it so, or name compiled code with 'image'",
                    printable(routine.path)));
  }
  std::vector<fs::path> folders(routine.include.begin(), routine.include.end());
  folders.insert(folders.begin(), fs::path(routine.path).parent_path());
  folders.insert(folders.end(), hints.paths.begin(), hints.paths.end());
  add_folders_of_environment(folders);
  IncludeScan scan(std::move(folders), recipe.variables, files);
  scan.scan(routine.path, files.content);
  // The compiler takes a relative path in an option from the current folder.
  for (const std::string& path : hints.paths) {
    const bool has_options = path.starts_with('@');
    scan.follow(".", path.substr(has_options ? 1 : 0));
    if (has_options) files.complete = false;
  }
  scan.follow_guesses(hints.names);
  std::error_code error;
  files.paths.insert(fs::canonical(routine.path, error));
  return files;
}

}  // namespace gpubench::user_kernel

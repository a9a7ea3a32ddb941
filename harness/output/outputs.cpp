#include "output/outputs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>

#include "core/descriptor.h"
#include "core/files.h"
#include "output/console.h"
#include "output/file_contents.h"

namespace gpubench {
namespace {

namespace fs = std::filesystem;

constexpr auto kEndings = names(".txt", ".json", ".csv", ".md", ".html", ".xml", ".gbench.json");

std::vector<std::string_view> words_for(const std::vector<Format>& formats,
                                        std::span<const std::string_view> all) {
  std::vector<std::string_view> words(formats.size());
  std::ranges::transform(formats, words.begin(),
                         [&](Format format) { return all[static_cast<std::size_t>(format)]; });
  return words;
}

Format format_of(const fs::path& file, const std::vector<Format>& offered) {
  const std::string name = to_lower(file.filename().string());
  std::optional<Format> found;
  // The last that fits, since Google Benchmark's ending includes ours.
  for (std::size_t i = 0; i < kEndings.size(); ++i) {
    if (name.ends_with(kEndings.at(i))) found = static_cast<Format>(i);
  }
  if (found && std::ranges::count(offered, *found) != 0) return *found;
  throw InputError(
      {"-o"}, fmt::format("cannot tell a format that this command writes from the "
                          "ending of {} (valid: {}); --format sets standard output's",
                          in_quotes(file.string()), fmt::join(words_for(offered, kEndings), ", ")));
}

// An unfinished run is no part of a baseline, and --resume must be able to replace it.
bool is_stored_in(const fs::path& folder, const fs::path& file) {
  std::error_code error;
  if (!fs::is_directory(folder, error) || !fs::is_regular_file(file, error)) return false;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (std::error_code unknown; !fs::equivalent(entry->path(), file, unknown)) continue;
    return std::ranges::any_of(contents_of(file).cases,
                               [](const auto& each) { return each.second > Coverage::unfinished; });
  }
  return false;
}

}  // namespace

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (fs::equivalent(a, b, error)) return true;
  const fs::path first = fs::weakly_canonical(fs::absolute(a, error), error);
  return !error && first == fs::weakly_canonical(fs::absolute(b, error), error);
}

Outputs::Outputs(const std::vector<std::string>& files, std::string_view format,
                 const std::vector<Format>& offered)
    : format_(at_location({"--format"}, [&] {
        return offered[choose(format, words_for(offered, kEnumNames<Format>), "format")];
      })) {
  for (const fs::path file : files) {
    check_writable(file);
    files_.emplace_back(file, format_of(file, offered));
  }
}

void Outputs::check_not_overwriting(const fs::path& input) const {
  for (const auto& [file, format] : files_) {
    // A tuning cache may not exist yet.
    if (std::error_code error;
        fs::equivalent(file, input, error) ||
        (!input.empty() && !is_pipe_or_device(file) && is_same_file(file, input))) {
      throw InputError({"-o"}, in_quotes(file.string()) + " is an input, and would be lost");
    }
    if (is_stored_in(input, file)) {
      throw InputError({"-o"}, fmt::format("{} is a run of the baseline {}, and would be lost",
                                           in_quotes(file.string()), in_quotes(input.string())));
    }
  }
}

bool Outputs::includes(Format format) const {
  return format == format_ ||
         std::ranges::any_of(files_, [&](const auto& file) { return file.second == format; });
}

bool Outputs::includes(const fs::path& file) const {
  return std::ranges::any_of(files_,
                             [&](const auto& own) { return is_same_file(file, own.first); });
}

fs::path Outputs::journal_path() const {
  for (const auto& [file, format] : files_) {
    if (!is_pipe_or_device(file)) return file.string() + ".journal";
  }
  return {};
}

void Outputs::write_each(
    Source source, const std::function<void(std::ostream&, Format, const Painter&)>& render) const {
  std::vector<NewFile> files;
  for (const auto& file : files_) {
    const auto write = [&](std::ostream& out) { render(out, file.second, Painter(false)); };
    files.push_back({file.first, write});
  }
  Console console;
  std::vector<std::string> problems = replace_files(files, source, console);
  render(std::cout, format_, Painter::for_descriptor(STDOUT_FILENO));
  // A reader such as `head` that has seen enough is no fault.
  if (!std::cout.flush() && errno != EPIPE) {
    problems.push_back("cannot write to standard output: " + errno_text());
  }
  if (!problems.empty()) throw CouldNotTell(fmt::to_string(fmt::join(problems, "; ")));
}

}  // namespace gpubench

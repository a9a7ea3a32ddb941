#include "kernels/user_kernel/code_cache.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>

#include "core/environment.h"
#include "core/files.h"

namespace gpubench::user_kernel {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kEnding = ".compiled";
constexpr std::array kParts{&Compiled::machine_code, &Compiled::ptx, &Compiled::symbol,
                            &Compiled::log};

// What is in it is run, so nobody else may have written there.
bool make_own(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder.parent_path(), error);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat about{};
  return lstat(folder.c_str(), &about) == 0 && S_ISDIR(about.st_mode) &&
         about.st_uid == geteuid() && (about.st_mode & (S_IWGRP | S_IWOTH)) == 0 &&
         access(folder.c_str(), W_OK) == 0;
}

std::optional<fs::path> entry_for(const std::string& key) {
  std::vector<fs::path> folders;
  if (const auto own = environment("GPUBENCH_CACHE_DIR"))
    folders.push_back(fs::path(*own) / "kernels");
  if (const auto caches = environment("XDG_CACHE_HOME"))
    folders.push_back(fs::path(*caches) / "gpubench/kernels");
  if (const auto home = environment("HOME"))
    folders.push_back(fs::path(*home) / ".cache/gpubench/kernels");
  folders.push_back(fs::path(environment("TMPDIR").value_or("/tmp")) /
                    fmt::format("gpubench-kernels-{}", geteuid()));
  const std::string hash = content_hash(key);
  for (const fs::path& folder : folders) {
    if (make_own(folder)) return folder / (hash.substr(hash.find(':') + 1) + std::string(kEnding));
  }
  return std::nullopt;
}

void forget_unused(const fs::path& folder) {
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::days(30);
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().extension() == kEnding && entry.last_write_time(error) < long_ago) {
      fs::remove(entry.path(), error);
    }
  }
}

}  // namespace

// An entry is the hash of its text, and then the text.
std::optional<std::string> find_text(const std::string& key) try {
  const std::optional<fs::path> path = entry_for(key);
  if (!path) return std::nullopt;
  const std::string content = read_file(*path, SIZE_MAX);
  const std::size_t end_of_hash = content.find('\n');
  std::string text = content.substr(end_of_hash + 1);
  if (content.substr(0, end_of_hash) != content_hash(text)) return std::nullopt;
  std::error_code error;
  fs::last_write_time(*path, fs::file_time_type::clock::now(), error);
  return text;
} catch (const std::exception&) {
  return std::nullopt;
}

void keep_text(const std::string& key, const std::string& text) try {
  const std::optional<fs::path> path = entry_for(key);
  if (!path) return;
  write_atomically(*path, [&](std::ostream& out) { out << content_hash(text) << '\n' << text; });
  forget_unused(path->parent_path());
} catch (const std::exception&) {
  return;  // The next round makes it again.
}

// Each part follows its size.
std::optional<Compiled> find_compiled(const std::string& key) try {
  const std::optional<std::string> text = find_text(key);
  if (!text) return std::nullopt;
  std::string_view rest = *text;
  Compiled compiled;
  for (const auto part : kParts) {
    const std::size_t start = rest.find('\n') + 1;
    compiled.*part = rest.substr(start, std::stoull(std::string(rest.substr(0, start))));
    rest.remove_prefix(start + (compiled.*part).size());
  }
  return compiled;
} catch (const std::exception&) {
  return std::nullopt;
}

void keep_compiled(const std::string& key, const Compiled& compiled) {
  std::string text;
  for (const auto part : kParts)
    text += fmt::format("{}\n{}", (compiled.*part).size(), compiled.*part);
  keep_text(key, text);
}

}  // namespace gpubench::user_kernel

#include "interop/read_results.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/files.h"
#include "interop/readers.h"

namespace gpubench {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestFile = std::size_t{2} << 30U;

Results read_any_format(const JsonValue& top) {
  if (top.kind() == JsonValue::Kind::object) {
    const std::optional<JsonValue> format = top.find("format");
    if (format && format->kind() == JsonValue::Kind::text &&
        format->text().starts_with("gpubench")) {
      return read_own_format(top);
    }
  }
  throw InputError("it is JSON, but not the results of gpubench, Google Benchmark or nvbench");
}

}  // namespace

Results read_results(const fs::path& file) {
  std::string bytes = read_file(file, kLargestFile);
  Results results;
  at_location({printable(file.string())}, [&] {
    JsonValue::parse(std::move(bytes),
                     [&](const JsonValue& top) { results = read_any_format(top); });
    if (results.plan.cases.empty()) throw InputError("it holds no case");
  });
  results.file = file.string();
  return results;
}

std::vector<Results> read_results_folder(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    // macOS leaves a hidden ._NAME.json beside each file that it copies.
    const std::string name = to_lower(entry->path().filename().string());
    if (std::error_code unknown;
        name.ends_with(".json") && !name.starts_with('.') && !entry->is_directory(unknown)) {
      files.push_back(entry->path());
    }
  }
  if (error) {
    throw InputError(
        fmt::format("cannot read '{}': {}", printable(folder.string()), error.message()));
  }
  std::ranges::sort(files);
  std::vector<Results> runs;
  runs.reserve(files.size());
  for (const fs::path& file : files) runs.push_back(read_results(file));
  std::ranges::stable_sort(runs, {}, [](const Results& run) { return run.context.date; });
  return runs;
}

}  // namespace gpubench

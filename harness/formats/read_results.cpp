#include "formats/read_results.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/dates.h"
#include "core/files.h"
#include "core/json/syntax.h"
#include "formats/readers.h"
#include "results/withholding.h"
#include "suite/encoding.h"
#include "workload/roles.h"

namespace gpubench {
namespace {

namespace fs = std::filesystem;
using Kind = JsonValue::Kind;

constexpr std::size_t kLargestFile = std::size_t{2} << 30U;

// In UTC, so that dates sort as text. Google Benchmark once wrote a space, and no zone.
std::string sortable_date(std::string text) {
  constexpr std::string_view kDay = "YYYY-MM-DD";
  if (text.size() > kDay.size() && text[kDay.size()] == ' ') text[kDay.size()] = 'T';
  const std::optional<std::time_t> time = parse_date(text);
  return time ? format_date(*time) : text;
}

std::optional<JsonValue> find_of_kind(const JsonValue& json, std::string_view key, Kind kind) {
  const std::optional<JsonValue> member =
      json.kind() == Kind::object ? json.find(key) : std::nullopt;
  return member && member->kind() == kind ? member : std::nullopt;
}

JsonReader parse_results(std::string text) {
  if (!text.starts_with('{') || !trim(text).ends_with('}')) blank_surrounding_log(text);
  const bool foreign = !trim(text).empty() && trim(text).find_first_of("{[") != 0;
  try {
    return {std::move(text), JsonRules::tolerant, "cases"};
  } catch (const InputError& error) {
    if (!foreign) throw;
    throw InputError(fmt::format("{}; only JSON and nvbench's tables can be read", error.what()));
  }
}

Results read_any_format(const JsonReader& file) {
  const JsonValue top = file.top();
  if (const auto format = find_of_kind(top, "format", Kind::text);
      format && format->text().starts_with("gpubench")) {
    return read_own_format(file);
  }
  if (const auto list = find_of_kind(top, "benchmarks", Kind::list)) {
    const std::vector<JsonValue> rows = list->items();
    const auto some_row_has = [&](std::string_view key) {
      return std::ranges::any_of(
          rows, [&](const JsonValue& row) { return row.kind() == Kind::object && row.find(key); });
    };
    if (some_row_has("states")) return read_nvbench(top);
    if (some_row_has("real_time") || find_of_kind(top, "context", Kind::object)) {
      return read_google_benchmark(top);
    }
  }
  throw InputError("it is JSON, but not the results of gpubench, Google Benchmark or nvbench");
}

}  // namespace

Results read_results(const fs::path& file, Workloads workloads) {
  std::string bytes = read_file(file, kLargestFile);
  Results results;
  at_location({printable(file.string())}, [&] {
    std::optional<Results> printed = read_nvbench_markdown(bytes);
    results =
        printed ? std::move(*printed) : read_any_format(parse_results(to_utf8(std::move(bytes))));
    if (results.plan.cases.empty()) throw InputError("it holds no case");
  });
  attach_schemas(results.plan, workloads);
  withhold_untrue_times(results);
  results.context.date = sortable_date(results.context.date);
  results.file = file.string();
  return results;
}

std::vector<Results> read_results_folder(const fs::path& folder, Workloads workloads) {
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
  for (const fs::path& file : files) runs.push_back(read_results(file, workloads));
  std::ranges::stable_sort(runs, {}, [](const Results& run) { return run.context.date; });
  return runs;
}

}  // namespace gpubench

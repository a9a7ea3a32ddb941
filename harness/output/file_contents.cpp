#include "output/file_contents.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <optional>

#include "core/files.h"
#include "core/json/reader.h"
#include "core/text.h"
#include "model/case.h"
#include "model/consequences.h"

namespace gpubench {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestFile = std::size_t{2} << 30U;
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kCsvStart = "id,benchmark,workload,";
constexpr std::size_t kNowhere = std::string_view::npos;

// Our JSON starts with its `format`, so a large plan need not be read.
std::string own_json_kind(const fs::path& file) {
  constexpr std::size_t kHeadBytes = 64;
  constexpr std::string_view kPrefix = "\"gpubench-";
  std::string head(kHeadBytes, ' ');
  std::ifstream(file, std::ios::binary).read(head.data(), std::ssize(head));
  const std::size_t prefix = head.find(kPrefix);
  if (!head.starts_with('{') || prefix == kNowhere) return "";
  const std::size_t start = prefix + kPrefix.size();
  return head.substr(start, head.find('"', start) - start);
}

class CaseReader {
 public:
  CaseReader(FileContents& contents, const JsonValue& run)
      : contents_(contents), complete_(!run.find("complete") || run.flag_at("complete")) {
    contents.has_cases = true;
    if (const auto context = run.find("context")) contents.date = context->text_at("date");
    // A GPU keeps its UUID under any index and any host name.
    for (const JsonValue& device : run.items_at("devices")) {
      const std::string id = device.text_at("id");
      const std::string uuid = device.text_at("uuid");
      devices_[id] = device.text_at("name") + " " + (uuid.empty() ? id : uuid);
    }
  }

  void operator()(const JsonValue& item) {
    const FileContents::DeviceAndCase key(devices_[item.text_at("device")], item.text_at("id"));
    contents_.devices.insert(key.first);
    contents_.cases[key] = coverage_of(item);
    if (consequence_of(Code::read(item.text_at("reason_code"))).wrong_output) {
      contents_.wrong_results.insert(key);
    }
  }

 private:
  [[nodiscard]] Coverage coverage_of(const JsonValue& item) const {
    // What `tune` found for a case is its choice.
    if (item.text_at("status") != name_of(Status::ok) && !item.find("choice")) {
      return Coverage::none;
    }
    if (!complete_) return Coverage::unfinished;
    const bool shortened = std::ranges::any_of(item.items_at("warnings"), [](const auto& warning) {
      return warning.text_at("code") == "time_limit";
    });
    return shortened ? Coverage::shortened : Coverage::whole;
  }

  FileContents& contents_;
  bool complete_;
  std::map<std::string, std::string> devices_;
};

FileContents read_own_json(const fs::path& path, const std::string& kind) {
  FileContents contents{.kind = kind};
  if (kind == "results" || kind == "tune") {
    const JsonReader file(read_file(path, kLargestFile), JsonRules::tolerant, "cases");
    file.for_each_item(CaseReader(contents, file.top()));
  } else if (kind == "doctor" || kind == "reproduction") {
    const JsonReader file(read_file(path, kLargestFile), JsonRules::tolerant, "claims");
    if (const std::optional<JsonValue> run = file.top().find("results")) {
      std::ranges::for_each(run->items_at("cases"), CaseReader(contents, *run));
    } else {
      contents.kind = "plan";
    }
  }
  return contents;
}

// Calls `visit` with the place of each occurrence.
void for_each_place(std::string_view text, std::string_view mark, const auto& visit) {
  for (std::size_t at = text.find(mark); at != kNowhere; at = text.find(mark, at + 1)) visit(at);
}

// From the summaries of runs, which end "2 skipped, 1 failed." Absent if there is none.
std::optional<std::size_t> unmeasured_in_summaries(std::string_view text) {
  constexpr std::string_view kMiddle = " skipped, ";
  std::optional<std::size_t> total;
  for_each_place(text, kMiddle, [&](std::size_t at) {
    std::size_t skipped = 0;
    std::size_t failed = 0;
    const char* end = text.data() + text.size();
    std::from_chars(text.data() + (text.substr(0, at).find_last_not_of(kDigits) + 1), end, skipped);
    const char* rest = std::from_chars(text.data() + at + kMiddle.size(), end, failed).ptr;
    if (std::string_view(rest, end).starts_with(" failed.")) {
      total = total.value_or(0) + skipped + failed;
    }
  });
  return total;
}

std::size_t count_unmeasured(std::string_view text) {
  std::size_t count = unmeasured_in_summaries(text).value_or(0);
  // CSV, JUnit and Google Benchmark's JSON mark each such case.
  for (const std::string_view mark : {",skipped,", ",failed,", "<skipped ", "<error ",
                                      "\"skipped\":true", "\"error_occurred\":true"}) {
    for_each_place(text, mark, [&](std::size_t /*at*/) { ++count; });
  }
  return count;
}

std::size_t count_cases(std::string_view text) {
  std::size_t count = 0;
  // A CSV has one line for each case. JUnit and Google Benchmark's JSON mark each.
  if (text.starts_with(kCsvStart)) {
    return static_cast<std::size_t>(std::ranges::count(trim(text), '\n'));
  }
  for (const std::string_view mark : {"<testcase ", "\"repetition_index\":0,"}) {
    for_each_place(text, mark, [&](std::size_t /*at*/) { ++count; });
  }
  if (count > 0) return count;
  // A run's summary starts "3 cases: ".
  for (const std::string_view mark : {" case: ", " cases: "}) {
    for_each_place(text, mark, [&](std::size_t at) {
      std::size_t stated = 0;
      std::from_chars(text.data() + (text.substr(0, at).find_last_not_of(kDigits) + 1),
                      text.data() + at, stated);
      count = std::max(count, stated);
    });
  }
  return count;
}

std::set<std::string> gpus_named_in(std::string_view text) {
  std::set<std::string> ids;
  for (const std::string_view backend : {"cuda:", "hip:", "sycl:"}) {
    for_each_place(text, backend, [&](std::size_t at) {
      const std::size_t end = text.find_first_not_of(kDigits, at + backend.size());
      if (end != at + backend.size()) ids.emplace(text.substr(at, end - at));
    });
  }
  return ids;
}

// A plan's CSV has the columns of results, with no time in any row.
bool has_a_time(std::string_view csv) {
  const std::string_view before = csv.substr(0, csv.find(",median_s,"));
  const std::ptrdiff_t median = std::ranges::count(before, ',') + 1;
  std::ptrdiff_t column = 0;
  bool quoted = false;
  for (const char c : csv.substr(std::min(csv.find('\n'), csv.size()))) {
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (c == ',') ++column;
    if (c == '\n') column = 0;
    if (column == median && is_digit(c)) return true;
  }
  return false;
}

std::string kind_of_text(std::string_view text) {
  if (text.starts_with(kCsvStart)) return has_a_time(text) ? "results" : "plan";
  // Markdown and HTML have a Document's kind in their title.
  for (const std::string kind :
       {"catalogue", "devices", "doctor", "fleet", "plan", "reproduction", "tune", "workloads"}) {
    if (text.starts_with("## gpubench " + kind + ": ") ||
        (text.starts_with("<!DOCTYPE") &&
         text.find(" - gpubench " + kind + "</title>") != kNowhere)) {
      return kind;
    }
  }
  // The first whose mark is there.
  constexpr auto kMarks = std::to_array<std::pair<std::string_view, std::string_view>>({
      {" A run would take roughly ", "plan"},
      {"id,device,verdict,", "comparison"},
      {"id,report,tool,", "reproduction"},
      {R"("measured_by":"gpubench)", "results"},
      {"<testsuites name=\"gpubench\"", "results"},
      {"## gpubench: ", "results"},
      {"<title>The fleet ", "fleet"},
      {" - gpubench</title>", "results"},
  });
  for (const auto& [mark, kind] : kMarks) {
    if (text.find(mark) != kNowhere) return std::string(kind);
  }
  return unmeasured_in_summaries(text) ? "results" : "";
}

FileContents read_text(const fs::path& file) {
  const std::string text = read_file(file, kLargestFile);
  return {.kind = kind_of_text(text),
          .is_disposable = trim(text).empty(),
          .devices = gpus_named_in(text),
          .case_count = count_cases(text),
          .unmeasured = count_unmeasured(text),
          .hash = content_hash(text)};
}

}  // namespace

FileContents contents_of(const fs::path& file) try {
  constexpr auto kDisposable = names("plan", "devices", "workloads", "catalogue");
  const std::string kind = own_json_kind(file);
  FileContents contents = kind.empty() ? read_text(file) : read_own_json(file, kind);
  if (std::ranges::count(kDisposable, contents.kind) != 0) contents.is_disposable = true;
  return contents;
} catch (const InputError&) {
  return {.kind = "unreadable"};
}

}  // namespace gpubench

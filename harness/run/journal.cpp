#include "run/journal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "core/files.h"
#include "core/replacement.h"
#include "model/consequences.h"
#include "run/protocol.h"

namespace gpubench {

// A list of [case, rounds].
template <>
struct JsonForm<ExtraRounds> {
  static void write(JsonWriter& json, std::string_view key, const ExtraRounds& extra) {
    json.array(key);
    for (const auto& [index, rounds] : extra) json.array().add({}, index).add({}, rounds).end();
    json.end();
  }
  static void read(const JsonValue& json, ExtraRounds& extra) {
    for (const JsonValue& item : json.items()) {
      const std::vector<JsonValue> pair = item.items();
      extra.emplace(pair.at(0).as<std::size_t>(), pair.at(1).as<int>());
    }
  }
};

namespace {

namespace fs = std::filesystem;

constexpr const char* kFormat = "gpubench-journal";

// Whatever would make new rounds incomparable with old ones, by the name that an error gives it.
using Fingerprint = std::vector<std::pair<std::string, std::string>>;

std::string hash_of_values(const auto&... values) {
  JsonWriter json;
  json.array();
  (json.add({}, values), ...);
  return content_hash(json.end().text());
}

Fingerprint fingerprint(const Results& planned) {
  std::string cases;
  for (const Case& item : planned.plan.cases) {
    cases = hash_of_values(cases, item.id, item.workload, item.kernel_hash, item.params,
                           item.measure, item.concurrent, planned.context.soak_seconds);
  }
  std::string devices;
  for (const DeviceInfo& device : planned.plan.devices) {
    devices = hash_of_values(devices, device.id, device.name, device.uuid, device.driver,
                             device.warp_size, device.confidential, device.watched_by);
  }
  return {
      {"build of gpubench, or of a gate's old side,", planned.context.build},
      {"CPU or memory binding", planned.context.cpu_affinity + " " + planned.context.memory_policy},
      {"host", content_hash(planned.context.host)},
      {"device, its warp size or its driver", devices},
      {"suite, its kernel, or a flag that alters its cases,", cases}};
}

// The first line.
struct Header {
  std::string date;
  std::uint32_t seed = 0;
  Fingerprint plan;
};

std::string header_line(const Results& planned) {
  JsonWriter json;
  json.object()
      .add("format", kFormat)
      .add("date", planned.context.date)
      .add("seed", planned.context.seed);
  for (const auto& [what, value] : fingerprint(planned)) json.add(what, value);
  return json.end().text();
}

// Absent if the line starts no journal.
std::optional<Header> read_header(const std::string& line) try {
  const JsonReader reader(line, JsonRules::strict);
  const JsonValue top = reader.top();
  if (top.text_at("format") != kFormat) return std::nullopt;
  Header header{.date = top.text_at("date"), .seed = top.at("seed").as<std::uint32_t>()};
  for (const auto& [key, value] : top.members()) {
    if (key != "format" && key != "date" && key != "seed")
      header.plan.emplace_back(key, value.text());
  }
  return header;
} catch (const InputError&) {
  return std::nullopt;
}

Header header_to_resume(const std::string& line, const Results& planned, const fs::path& path) {
  const auto refusal = [&](const std::string& why) {
    return InputError(fmt::format("cannot resume from {}: {}; leave out --resume to start afresh",
                                  in_quotes(path.string()), why));
  };
  const std::optional<Header> header = read_header(line);
  if (!header) throw refusal("it is no journal");
  for (const auto& part : fingerprint(planned)) {
    if (std::ranges::count(header->plan, part) == 0)
      throw refusal(fmt::format("the {} has changed", part.first));
  }
  return *header;
}

// False for a line that is torn or damaged, from where on nothing is trusted.
bool replay(const std::string& line, RunState& state) try {
  const JsonReader reader(line, JsonRules::strict);
  const JsonValue entry = reader.top();
  if (const auto extra = entry.find("extra_rounds")) {
    state.extend(extra->as<ExtraRounds>());
    return true;
  }
  if (const auto soak = entry.find("soak")) {
    state.record(soak->as<Soak>());
    return true;
  }
  const auto index = entry.at("case").as<std::size_t>();
  if (!state.results().plan.cases.at(index).to_be_measured()) return true;
  if (const auto failure = entry.find("failure")) {
    state.fail(index, failure->as<Note>());
    return true;
  }
  auto report = entry.at("report").as<RoundReport>();
  const Round& round = report.round;
  if (round.samples.empty() || std::ranges::min(round.samples) <= 0 ||
      round.method.launches_per_sample < 1) {
    return false;
  }
  state.record(index, std::move(report));
  return true;
} catch (const std::exception&) {
  return false;
}

// A last line without its end was cut off as it was written.
bool read_whole_line(std::istream& in, std::string& line) {
  return std::getline(in, line) && !in.eof();
}

// What would be lost with a journal.
struct Findings {
  std::optional<Fingerprint> plan;  // Absent if the file is no journal.
  std::set<std::size_t> measured;
  std::set<std::size_t> wrong;
  std::set<std::size_t> failed;
};

Findings findings_of(const fs::path& journal) try {
  Findings findings;
  std::ifstream in(journal, std::ios::binary);
  std::string line;
  if (!read_whole_line(in, line)) return {};
  const std::optional<Header> header = read_header(line);
  if (!header) return {};
  findings.plan = header->plan;
  while (read_whole_line(in, line)) {
    const JsonReader reader(line, JsonRules::strict);
    const JsonValue entry = reader.top();
    if (!entry.find("case")) continue;
    const auto index = entry.at("case").as<std::size_t>();
    const std::optional<JsonValue> failure = entry.find("failure");
    (failure ? findings.failed : findings.measured).insert(index);
    if (failure && consequence_of(failure->at("code").as<Code>()).wrong_output) {
      findings.wrong.insert(index);
    }
  }
  return findings;
} catch (const InputError&) {
  return {};
}

bool has_only_a_header(const fs::path& journal) {
  const Findings findings = findings_of(journal);
  return findings.plan && findings.measured.empty() && findings.failed.empty();
}

// A finished run of the same plan has measured all that the earlier one did, and found its faults.
bool supersedes(const Findings& finished, const Findings& earlier) {
  return earlier.plan && finished.plan == earlier.plan &&
         std::ranges::includes(finished.wrong, earlier.wrong) &&
         std::ranges::all_of(earlier.measured, [&](std::size_t index) {
           return finished.measured.contains(index) && !finished.failed.contains(index);
         });
}

// JOURNAL.previous, and each JOURNAL.DATE.previous.
std::vector<fs::path> journals_set_aside(const fs::path& journal) {
  const std::string pattern = glob_escape(journal.filename().string()) + ".*previous";
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator entry(fs::absolute(journal, error).parent_path(), error), end;
       !error && entry != end; entry.increment(error)) {
    if (glob_matches(pattern, entry->path().filename())) found.push_back(entry->path());
  }
  return found;
}

}  // namespace

bool Journal::open_exclusively() {
  if (path_.empty()) return false;
  file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  if (!file_.valid()) {
    observer_.notice(fmt::format("cannot write {}: {}; this run cannot be resumed",
                                 in_quotes(path_.string()), errno_text()));
  } else if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(
        fmt::format("another run is writing {}; choose another -o", in_quotes(path_.string())));
  }
  return file_.valid();
}

void Journal::start(const Results& planned) {
  if (!open_exclusively()) return;
  if (has_only_a_header(path_)) broken_ = ftruncate(file_.get(), 0) != 0;
  if (lseek(file_.get(), 0, SEEK_END) > 0) {
    std::error_code error;
    if (fs::exists(previous_path(), error)) {
      observer_.notice(fmt::format("the earlier {} is kept as {}",
                                   in_quotes(previous_path().string()),
                                   in_quotes(keep_dated(previous_path()).string())));
    }
    fs::rename(path_, previous_path(), error);
    if (error) {
      throw InputError(
          fmt::format("cannot move {} aside: {}", in_quotes(path_.string()), error.message()));
    }
    observer_.notice(fmt::format(
        "starting afresh, as --resume was not given; the unfinished run's journal is now {}",
        in_quotes(previous_path().string())));
    if (!open_exclusively()) return;
  }
  append(header_line(planned));
}

void Journal::resume(RunState& state) {
  std::ifstream in(path_, std::ios::binary);
  std::string line;
  if (!read_whole_line(in, line)) {
    observer_.notice(fmt::format("there is nothing to resume in {}, so the run starts afresh",
                                 in_quotes(path_.string())));
    start(state.results());
    return;
  }
  open_exclusively();
  const Header header = header_to_resume(line, state.results(), path_);
  state.continue_from(header.date, header.seed);

  std::streamoff trusted = in.tellg();
  while (read_whole_line(in, line) && replay(line, state)) trusted = in.tellg();
  std::size_t rounds = 0;
  for (const Measurement& each : state.results().measurements) rounds += each.rounds.size();
  broken_ = ftruncate(file_.get(), trusted) != 0;
  observer_.notice("resuming after " + counted(rounds, "finished round"));
}

void Journal::add(std::size_t index, const RoundReport& report) {
  if (file_.valid()) append(json_object(field("case", index), field("report", report)));
}

void Journal::add(std::size_t index, const Note& failure) {
  if (file_.valid()) append(json_object(field("case", index), field("failure", failure)));
}

void Journal::add(const ExtraRounds& rounds) {
  if (file_.valid()) append(json_object(field("extra_rounds", rounds)));
}

void Journal::add(const Soak& soak) {
  if (file_.valid()) append(json_object(field("soak", soak)));
}

void Journal::append(const std::string& line) {
  if (broken_ || file_.write_all(line + '\n')) return;
  broken_ = true;
  const std::string cause = errno_text();
  observer_.notice(fmt::format("cannot write {}: {}; --resume would repeat the rounds from here on",
                               in_quotes(path_.string()), cause));
}

void Journal::remove() {
  if (!file_.valid()) return;
  if (std::error_code error; fs::exists(previous_path(), error)) {
    const Findings finished = findings_of(path_);
    for (const fs::path& earlier : journals_set_aside(path_)) {
      if (supersedes(finished, findings_of(earlier))) unlink(earlier.c_str());
    }
  }
  unlink(path_.c_str());
}

fs::path Journal::previous_path() const { return path_.string() + ".previous"; }

}  // namespace gpubench

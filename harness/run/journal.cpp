#include "run/journal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "core/files.h"
#include "core/replacement.h"
#include "run/protocol.h"

namespace gpubench {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFormat = "gpubench-journal";

// Whatever would make new rounds incomparable with old ones, by the name that an error gives it.
Json fingerprint(const Results& planned) {
  std::string cases;
  for (const Case& item : planned.plan.cases) {
    cases = content_hash(
        dump(Json::array({cases, item.id, item.workload, item.kernel_hash, item.params,
                          item.measure, item.concurrent, planned.context.soak_seconds})));
  }
  Json devices;
  for (const DeviceInfo& device : planned.plan.devices) {
    devices.push_back(Json::array({device.id, device.name, device.uuid, device.driver,
                                   device.warp_size, device.confidential, device.watched_by}));
  }
  return {
      {"build of gpubench", planned.context.build},
      {"CPU or memory binding", planned.context.cpu_affinity + " " + planned.context.memory_policy},
      {"host", content_hash(planned.context.host)},
      {"device, its warp size or its driver", content_hash(dump(devices))},
      {"suite, its kernel, or a flag that alters its cases,", cases}};
}

void check_header(const Json& header, const Results& planned, const fs::path& path) {
  const auto refuse = [&](const std::string& why) {
    throw InputError(fmt::format("cannot resume from {}: {}; leave out --resume to start afresh",
                                 in_quotes(path.string()), why));
  };
  if (!header.is_object() || header.value("format", Json()) != kFormat) refuse("it is no journal");
  const Json now = fingerprint(planned);
  for (const auto& [what, value] : now.items()) {
    if (header.value(what, Json()) != value) refuse(fmt::format("the {} has changed", what));
  }
}

// False for a line that is torn or damaged, from where on nothing is trusted.
bool replay(const std::string& line, RunState& state) try {
  const Json entry = Json::parse(line);
  if (entry.contains("extra_rounds")) {
    state.extend(entry["extra_rounds"].get<ExtraRounds>());
    return true;
  }
  const auto index = entry.at("case").get<std::size_t>();
  if (state.rounds_left(index) == 0) return true;
  if (entry.contains("failure")) {
    state.fail(index, entry["failure"].get<Note>());
    return true;
  }
  auto report = entry.at("report").get<RoundReport>();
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

// What a journal would be missed for.
struct Worth {
  Json plan;  // Its fingerprint. Null if the file is no journal.
  std::set<std::size_t> measured;
  std::set<std::size_t> wrong;
  std::set<std::size_t> failed;
};

Worth worth_of(const fs::path& journal) try {
  Worth worth;
  std::ifstream in(journal, std::ios::binary);
  std::string line;
  if (!read_whole_line(in, line)) return {};
  worth.plan = Json::parse(line);
  if (worth.plan.at("format") != kFormat) return {};
  for (const char* key : {"date", "seed"}) worth.plan.erase(key);
  while (read_whole_line(in, line)) {
    const Json entry = Json::parse(line);
    if (!entry.contains("case")) continue;
    const auto index = entry["case"].get<std::size_t>();
    (entry.contains("failure") ? worth.failed : worth.measured).insert(index);
    if (entry.contains("failure") &&
        entry["failure"].at("code").get<std::string>() == name_of(Failure::wrong_result)) {
      worth.wrong.insert(index);
    }
  }
  return worth;
} catch (const Json::exception&) {
  return {};
}

bool has_only_a_header(const fs::path& journal) {
  const Worth worth = worth_of(journal);
  return !worth.plan.is_null() && worth.measured.empty() && worth.failed.empty();
}

// A finished run of the same plan has measured all that the earlier one did, and found its faults.
bool supersedes(const Worth& finished, const Worth& earlier) {
  return !earlier.plan.is_null() && finished.plan == earlier.plan &&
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
  Json header = {
      {"format", kFormat}, {"date", planned.context.date}, {"seed", planned.context.seed}};
  header.update(fingerprint(planned));
  append(dump(header));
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
  const Json header = Json::parse(line, nullptr, false);
  check_header(header, state.results(), path_);
  const Context& fresh = state.results().context;
  state.continue_from(header.value("date", fresh.date), header.value("seed", fresh.seed));

  std::streamoff trusted = in.tellg();
  while (read_whole_line(in, line) && replay(line, state)) trusted = in.tellg();
  std::size_t rounds = 0;
  for (const Measurement& each : state.results().measurements) rounds += each.rounds.size();
  broken_ = ftruncate(file_.get(), trusted) != 0;
  observer_.notice("resuming after " + counted(rounds, "finished round"));
}

void Journal::add(std::size_t index, const RoundReport& report) {
  if (file_.valid()) append(dump({{"case", index}, {"report", report}}));
}

void Journal::add(std::size_t index, const Note& failure) {
  if (file_.valid()) append(dump({{"case", index}, {"failure", failure}}));
}

void Journal::add(const ExtraRounds& rounds) {
  if (file_.valid()) append(dump({{"extra_rounds", rounds}}));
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
    const Worth finished = worth_of(path_);
    for (const fs::path& earlier : journals_set_aside(path_)) {
      if (supersedes(finished, worth_of(earlier))) unlink(earlier.c_str());
    }
  }
  unlink(path_.c_str());
}

fs::path Journal::previous_path() const { return path_.string() + ".previous"; }

}  // namespace gpubench

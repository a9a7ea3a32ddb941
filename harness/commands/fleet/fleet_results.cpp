#include "commands/fleet/fleet_results.h"

#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "commands/fleet/history.h"
#include "commands/fleet/machines.h"
#include "commands/fleet/run_file.h"
#include "core/parallel.h"
#include "model/consequences.h"

namespace gpubench::fleet {
namespace {

namespace fs = std::filesystem;

bool is_other_output(const fs::path& file) {
  constexpr std::size_t kHeadBytes = 64;
  std::string head(kHeadBytes, ' ');
  std::ifstream(file, std::ios::binary).read(head.data(), std::ssize(head));
  constexpr auto kOthers =
      names("\"gpubench-fleet\"", "\"gpubench-doctor\"", "\"gpubench-tun", "\"gpubench-devices\"");
  return std::ranges::any_of(
      kOthers, [&](std::string_view format) { return head.find(format) != std::string::npos; });
}

// A journal whose results are absent or older is all that a killed or hung run leaves.
bool is_orphan(const fs::path& journal) {
  std::error_code error;
  return fs::last_write_time(fs::path(journal).replace_extension(), error) <
         fs::last_write_time(journal, error);
}

// Searched as text, since a killed run may leave a line that is not JSON.
bool holds_wrong_result(const fs::path& journal) {
  for (const std::string_view name : kCodeNames) {
    if (!consequence_of(Code::read(name)).wrong_output) continue;
    const std::string quoted = fmt::format("\"{}\"", name);
    std::ifstream lines(journal, std::ios::binary);
    for (std::string line; std::getline(lines, line);) {
      if (line.find(quoted) != std::string::npos) return true;
    }
  }
  return false;
}

BadFile orphan_of(const fs::directory_entry& journal) {
  const std::string problem = "its run was killed, hung or is still going: there is only a journal";
  if (holds_wrong_result(journal.path()))
    return {journal.path(), problem + ", which holds a wrong result"};
  std::error_code unknown;
  return {journal.path(), problem, journal.last_write_time(unknown)};
}

std::vector<fs::path> list_files(const fs::path& folder, FleetResults& fleet) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = to_lower(entry->path().filename().string());
    std::error_code unknown;
    if (name.starts_with('.')) entry.disable_recursion_pending();
    if (name.starts_with('.') || entry->is_directory(unknown) || entry->is_other(unknown)) continue;
    if (name.ends_with(".journal") && is_orphan(entry->path()))
      fleet.bad_files.push_back(orphan_of(*entry));
    if (name.ends_with(".json") && !name.ends_with(".gbench.json") &&
        !is_other_output(entry->path())) {
      files.push_back(entry->path());
    }
  }
  if (error) {
    throw InputError(
        fmt::format("cannot read '{}': {}", printable(folder.string()), error.message()));
  }
  std::ranges::sort(files);
  return files;
}

// A card cannot be in two hosts in one second, so the second file is a renamed copy of the first.
void refuse_copies(std::vector<RunFile>& files) {
  std::map<std::pair<std::string, std::string>, std::string> hosts;  // By UUID and date.
  for (RunFile& file : files) {
    for (const Member& device : file.devices) {
      if (device.info.uuid.empty() || file.run.age.first.empty()) continue;
      const std::string& first =
          hosts.try_emplace({device.info.uuid, file.run.age.first}, file.run.host).first->second;
      if (to_lower(first) == to_lower(file.run.host)) continue;
      file.problem = fmt::format("{} is in {} at the same time, so one of the two files is a copy",
                                 device.info.uuid, first);
    }
  }
}

// Gives its devices, with the fleet's numbers in place of the file's own.
std::vector<Member> add_run(FleetResults& fleet, RunFile file) {
  const auto number = static_cast<std::uint32_t>(fleet.runs.size());
  fleet.runs.push_back(std::move(file.run));
  for (Member& device : file.devices) {
    device.oldest_run = device.newest_run = number;
    auto circumstances = device.circumstances.extract(0);
    circumstances.key() = number;
    device.circumstances.insert(std::move(circumstances));
    for (Record& record : device.records) {
      record.run = number;
      for (std::uint32_t* text :
           {&record.id, &record.family, &record.method, &record.reason_code, &record.message}) {
        *text = fleet.texts.number_of(file.texts[*text]);
      }
    }
  }
  return std::move(file.devices);
}

}  // namespace

std::uint32_t Texts::number_of(const std::string& text) {
  const auto [entry, fresh] = numbers_.try_emplace(text, static_cast<std::uint32_t>(texts_.size()));
  if (fresh) texts_.push_back(&entry->first);
  return entry->second;
}

FleetResults read_fleet(const fs::path& folder, const FleetOptions& options) {
  FleetResults fleet;
  const std::vector<fs::path> paths = list_files(folder, fleet);
  std::vector<RunFile> files(paths.size());
  constexpr int kMostThreads = 8;  // Each holds a whole file.
  set_host_threads(std::min(omp_get_max_threads(), kMostThreads));
  for_each_chunk(paths.size(), 1, [&](std::size_t index, std::size_t /*end*/) {
    files[index] = read_run_file(paths[index], options);
  });
  refuse_copies(files);
  std::vector<std::vector<Member>> devices;
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (files[index].problem.empty()) {
      devices.push_back(add_run(fleet, std::move(files[index])));
    } else {
      fleet.bad_files.push_back({paths[index], files[index].problem});
    }
  }
  identify_devices(fleet, std::move(devices));
  for (Member& member : fleet.members) keep_what_counts(member, fleet.runs);
  forget_former_cards(fleet);
  clear_failures(fleet, options.cleared_devices);
  return fleet;
}

}  // namespace gpubench::fleet

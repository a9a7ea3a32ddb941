// Many hosts' results, reduced to each device's newest figure for each case, and its failures.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/results.h"
#include "results/expectations.h"
#include "suite/expansion.h"

namespace gpubench::fleet {

// One copy of each text, since a fleet repeats them thousands of times. Number 0 is the empty one.
class Texts {
 public:
  Texts() { number_of(""); }
  std::uint32_t number_of(const std::string& text);
  const std::string& operator[](std::uint32_t number) const { return *texts_[number]; }

 private:
  std::unordered_map<std::string, std::uint32_t> numbers_;
  std::vector<const std::string*> texts_;
};

// One case on one device. Its whole numbers, but for `run` and `rounds`, are those of Texts.
struct Record {
  std::uint32_t id = 0;
  std::uint32_t family = 0;  // The id without GPUs' indices, and whether it ran at once or hot.
  std::uint32_t method = 0;  // All else that must agree for times to compare.
  std::uint32_t reason_code = 0;
  std::uint32_t message = 0;  // Its reason, or what an expectation had to say.
  std::uint32_t run = 0;
  Status status = Status::ok;
  std::optional<Fulfilment> expectation;  // The worst.
  bool unverified = false;
  bool wrong = false;         // It failed because its output was.
  bool outdated = false;      // The device has run the case again since.
  bool case_cleared = false;  // By --clear-case.
  bool of_many_gpus = false;  // A pattern.
  // A collective, whose time is that of all the host's GPUs, and not of the one that ran it.
  bool of_host = false;
  int partner = -1;  // The index of the GPU at the other end of its link.
  bool sends = false;
  int gpus_seen = 0;  // Of a link. Indices mean the same only between runs that saw as many.
  int rounds = 0;
  double seconds = 0;
  double fastest_round = 0;
  double slowest_round = 0;         // Its mean, without its slowest sample.
  double mean = 0;                  // Of the samples, in the round where it is second highest.
  double second_slowest_round = 0;  // Zero if there is only one.
  double tick = 0;                  // As a share of the time.
  double threshold = 0;
  double bytes = 0;  // Of a launch, as they are counted.
  double loads = 0;
  double flop_count = 0;
};

// What might explain a difference, by name.
struct Circumstances {
  std::map<std::string, std::string> words;
  std::optional<double> clock_hz;
  std::optional<double> temperature_c;
};

struct Member {
  std::string host;
  std::string machine;  // The host in lower case, with a number if several have that name.
  DeviceInfo info;
  std::string model;
  std::map<std::uint32_t, Circumstances> circumstances;  // By run.
  std::uint32_t oldest_run = 0;
  std::uint32_t newest_run = 0;
  bool has_own_case = false;  // And not only links.
  std::vector<Record> records;
  std::vector<Record> failures;  // Those that still count, whether or not they are the newest.
};

struct Run {
  std::string file;
  std::string host;
  std::string machine;
  std::string suite;
  std::string command;  // That would repeat it.
  std::string manner;   // " (concurrent)", " (soaked)", both or neither.
  std::optional<Shard> shard;
  std::pair<std::string, std::filesystem::file_time_type> age;
  bool complete = false;
  bool has_records = false;
  std::optional<int> all_gpus;  // How many the host had, if this run saw them all.
};

struct BadFile {
  std::string file;
  std::string problem;
  // If a later run makes up for it.
  std::optional<std::filesystem::file_time_type> journal_written;
};

struct FleetResults {
  Texts texts;
  std::vector<Run> runs;
  std::vector<Member> members;
  std::vector<BadFile> bad_files;
  std::map<std::string, std::vector<std::size_t>> members_on;  // By machine.
  // Machines with neither a name nor a UUID of their own, whose results have replaced others.
  std::set<std::string> anonymous;
  std::vector<Note> notes;
};

struct FleetOptions {
  CaseFilter filter;
  // Whose earlier failures no longer count.
  std::vector<std::string> cleared_devices;
  std::vector<std::string> cleared_cases;
  Workloads workloads;
};

// Reads every result under the folder. Throws InputError only if the folder cannot be listed, or
// has no such device as one that is cleared.
FleetResults read_fleet(const std::filesystem::path& folder, const FleetOptions& options);

}  // namespace gpubench::fleet

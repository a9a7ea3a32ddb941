// A run of nccl-tests or rccl-tests, from its text or its JSON.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "commands/reproduce/claims/collector.h"
#include "commands/reproduce/claims/command.h"

namespace gpubench::claims::nccl {

inline constexpr std::int64_t kMostRanks = 1 << 17;

// Half of a row: out of place, or in place.
struct Side {
  Figure time;
  Figure algorithm_rate;
  Figure bus_rate;
  std::string wrong;  // "N/A" if the tool did not check.
};

struct Row {
  int line = 0;
  std::int64_t bytes = 0;
  std::optional<std::int64_t> count;
  std::string type;
  std::string reduction;  // These two are empty where the table has no such column.
  std::string root;
  std::optional<Side> out_of_place;
  std::optional<Side> in_place;
};

struct Rank {
  std::int64_t number = 0;
  std::string group;
  std::string host;
  std::string place;  // The GPU's index and bus.
  std::string model;
};

struct Run {
  std::string name;  // Of the program or the collective, where the output itself gives it.
  std::vector<Command> commands;
  std::string version;  // Of the library.
  bool is_rccl = false;
  std::optional<std::int64_t> gpus_per_process;
  std::optional<std::int64_t> warmups;
  std::optional<std::int64_t> iterations;
  std::int64_t aggregated = 1;
  bool graph = false;
  bool blocking = false;
  std::map<std::string, std::string> environment;
  std::vector<Rank> ranks;
  bool may_have_more_ranks = false;  // An ellipsis follows them, or the launcher started more.
  std::int64_t gpus_per_entry = 1;   // JSON lists only the first rank of each process.
  std::optional<std::int64_t> nodes;

  bool times_queueing = false;  // With -C, the times are not those that gave the rates.
  bool in_milliseconds = false;
  bool has_header = false;
  bool has_reduction_column = false;
  bool counts_wrong = false;  // Older versions print the largest error instead.
  std::vector<Row> rows;
};

// Zero for a word that is no type of the tool's.
int bytes_of_type(std::string_view type);
// From 22105 to "2.21.5".
std::string version_from_code(std::string_view code);

// Which collective a run is of, and over how many GPUs. Its output may say neither.
struct Identity {
  std::string name;  // "all_reduce", or "collective" if it is not known.
  bool has_workload = false;
  bool inferred = false;
  std::optional<std::int64_t> ranks;
  std::string doubt;  // Why it is not known.
};
Identity identify(const Run& run);
// Whether the side's rate follows from the row's size and its time, for that collective.
bool is_consistent(const Run& run, const Identity& identity, const Row& row, const Side& side);

void add_claims(const Run& run, Collector& out);
void notice_average(int line, std::string_view rate, Collector& out);
void read_json(std::span<const Line> lines, Collector& out);

}  // namespace gpubench::claims::nccl

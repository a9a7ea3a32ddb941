// Flags that several commands have, and what they come to.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "commands/compare/baseline/stored.h"
#include "output/outputs.h"
#include "parser/command_line.h"
#include "run/planning.h"
#include "run/supervisor.h"

namespace gpubench {

// Kinds of flag. Each sets its last argument.
Flag time_flag(std::string name, std::string help, std::function<void(double)> set);
Flag count_flag(std::string name, int least, std::string help, std::function<void(int)> set);
Flag share_flag(std::string name, std::string help, std::optional<double>& share);
Flag path_flag(std::string name, std::string type, std::string help, std::string& path);

void add_filter_flags(Command& command, CaseFilter& filter);

struct OutputFlags {
  std::vector<std::string> files;
  std::string format = "table";
  std::vector<Format> offered;

  void add_to(Command& command, std::vector<Format> formats);
  // Fills in the files' names. Throws InputError for a format that is not offered, so a command
  // calls this before it does any work.
  [[nodiscard]] Outputs open(const std::optional<Shard>& shard = {});
};

// For a command that looks at devices, and may plan and measure on them.
struct MeasureFlags {
  PlanRequest plan;
  RunOptions run;
  std::optional<std::uint32_t> seed;
  std::optional<Shard> shard;
  std::string assume;
  std::string suite;
  std::string tuned;
  Surveyor surveyor;  // Here because it must last as long as the command.

  void add_suite(Command& command);
  void add_overrides(Command& command);
  // `fallback` says which are taken without --device.
  void add_devices(Command& command, const std::string& fallback);
  void add_driver_timeout(Command& command);
  void add_lock_timeout(Command& command);
  void add_time_limit(Command& command);
  // Those of `run` that `plan` must have too, to show the same cases.
  void add_case_selection(Command& command);

  // Completes `plan` with the suite's path and the launcher's rank.
  void resolve();
  // The devices of this machine, or those that it is assumed to have.
  [[nodiscard]] Survey survey(Console& console);
  [[nodiscard]] Context context() const;
  // The suite, with the choices of --tuned, and cut by --shard, which `context` then records.
  [[nodiscard]] PlannedSuite plan_run(Context& context, Console& console);
};

inline constexpr const char* kGateGroup = "Gate";

struct CompareFlags {
  CompareOptions options;
  std::size_t last = kDefaultLastRuns;

  void add_to(Command& command);
};

}  // namespace gpubench

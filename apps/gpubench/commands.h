// The commands. Each takes what the command line said, makes one call, and gives an exit status.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "commands/compare/baseline/gated_run.h"
#include "commands/compare/baseline/stored.h"
#include "commands/report/console.h"
#include "commands/reproduce/reproduction.h"
#include "run/planning.h"
#include "run/supervisor.h"

namespace gpubench {

struct GateArguments {
  std::string baseline;  // A file or a folder.
  std::string results;   // To judge, or to accept.
  OldSide old_side;
  CompareOptions compare;
  std::size_t last = kDefaultLastRuns;
  std::optional<int> max_rounds;
  bool reset = false;

  [[nodiscard]] bool alternates() const {
    return !old_side.suite.empty() || !old_side.program.empty();
  }
  [[nodiscard]] bool is_wanted() const { return !baseline.empty() || alternates(); }
};

struct ReproduceArguments {
  std::string report;  // A file, "-" or a name from the catalogue. Empty lists the catalogue.
  std::string emit;
  bool dry_run = false;
  reproduce::Rules rules;
};

struct Arguments {
  PlanRequest plan;
  RunOptions run;
  GateArguments gate;
  ReproduceArguments reproduce;
  std::optional<std::uint32_t> seed;
  std::string assume;
  std::string cache;
  std::optional<Shard> shard;
  std::optional<double> soak;
  std::string hosts;
  std::vector<std::string> cleared_devices;
  std::vector<std::string> cleared_cases;
  std::string workload;
  std::vector<std::string> reported;
  std::vector<std::string> files;
  std::string format = "table";
  // Here because it must last as long as the command.
  std::shared_ptr<Surveyor> surveyor = std::make_shared<Surveyor>();

  // The devices of this machine, or those that it is assumed to have.
  [[nodiscard]] Survey survey(Console& console) const;
  [[nodiscard]] CompareOptions compare_options() const;
  [[nodiscard]] Context context() const;
  // The suite, with the choices of --tuned, and cut by --shard, which `context` then records.
  [[nodiscard]] PlannedSuite plan_run(Context& context, Console& console) const;
};

ExitStatus run_command(const Arguments& arguments, Console& console);
ExitStatus compare_command(const Arguments& arguments, Console& console);
ExitStatus accept_command(const Arguments& arguments, Console& console);
ExitStatus plan_command(const Arguments& arguments, Console& console);
ExitStatus tune_command(const Arguments& arguments, Console& console);
ExitStatus report_command(const Arguments& arguments, Console& console);
ExitStatus fleet_command(const Arguments& arguments, Console& console);
ExitStatus reproduce_command(const Arguments& arguments, Console& console);
ExitStatus devices_command(const Arguments& arguments, Console& console);
ExitStatus workloads_command(const Arguments& arguments, Console& console);
ExitStatus doctor_command(const Arguments& arguments, Console& console);

struct Invocation {
  ExitStatus (*command)(const Arguments&, Console&) = nullptr;  // Null after --help or --version.
  Arguments arguments;
};

// Throws InputError.
Invocation parse_command_line(int argc, const char* const* argv);

}  // namespace gpubench

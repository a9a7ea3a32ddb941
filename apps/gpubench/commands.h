// The commands. Each takes what the command line said, makes one call, and gives an exit status.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/console.h"
#include "run/planning.h"
#include "run/supervisor.h"

namespace gpubench {

struct Arguments {
  PlanRequest plan;
  RunOptions run;
  std::optional<std::uint32_t> seed;
  std::string assume;
  std::string workload;
  std::vector<std::string> files;
  std::string format = "table";

  // The devices of this machine, or those that it is assumed to have.
  [[nodiscard]] Survey survey(Console& console) const;
};

ExitStatus run_command(const Arguments& arguments, Console& console);
ExitStatus plan_command(const Arguments& arguments, Console& console);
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

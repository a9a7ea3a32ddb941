#include "commands.h"
#include "kernels/builtin.h"

namespace gpubench {

ExitStatus accept_command(const Arguments& arguments, Console& console) {
  const GateArguments& gate = arguments.gate;
  accept_run(gate.results, gate.baseline, gate.reset, builtin_workloads(), console);
  return ExitStatus::passed;
}

}  // namespace gpubench

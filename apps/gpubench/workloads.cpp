#include "commands.h"
#include "commands/report/listings.h"
#include "kernels/builtin.h"

namespace gpubench {

ExitStatus workloads_command(const Arguments& arguments, Console& /*console*/) {
  const Outputs outputs(arguments.files, arguments.format, Format::json);
  if (arguments.workload.empty()) {
    outputs.write(render_workloads(builtin_workloads()));
  } else {
    const Workload* const named = &find_workload(builtin_workloads(), arguments.workload);
    outputs.write(render_workloads({&named, 1}));
  }
  return ExitStatus::passed;
}

}  // namespace gpubench

#include "commands.h"
#include "commands/report/render.h"

namespace gpubench {

ExitStatus plan_command(const Arguments& arguments, Console& console) {
  const Outputs outputs(arguments.files, arguments.format, Format::csv);
  outputs.check_not_overwriting(arguments.plan.suite);
  outputs.check_not_overwriting(arguments.plan.tuned);
  Results results{.context = arguments.context()};
  results.plan = arguments.plan_run(results.context, console).plan;
  outputs.write(render_results({&results, 1}));
  return ExitStatus::passed;
}

}  // namespace gpubench

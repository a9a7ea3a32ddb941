#include "commands.h"
#include "kernels/builtin.h"
#include "report/render.h"
#include "run/context.h"

namespace gpubench {

ExitStatus plan_command(const Arguments& arguments, Console& console) {
  const Outputs outputs(arguments.files, arguments.format, Format::csv);
  outputs.check_not_overwriting(arguments.plan.suite);
  PlannedSuite planned =
      plan_suite(arguments.plan, builtin_workloads(), arguments.survey(console), console);
  const Results results{.context = read_context(arguments.plan.suite),
                        .plan = std::move(planned.plan)};
  outputs.write(render_results({&results, 1}));
  return ExitStatus::passed;
}

}  // namespace gpubench

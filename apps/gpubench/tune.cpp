#include "commands.h"
#include "commands/tune/formats.h"
#include "kernels/builtin.h"
#include "run/interruption.h"

namespace gpubench {

ExitStatus tune_command(const Arguments& arguments, Console& console) {
  const Outputs outputs(arguments.files, arguments.format, Format::json);
  outputs.check_not_overwriting(arguments.plan.suite);
  outputs.check_not_overwriting(arguments.cache);
  tune::check_cache(arguments.cache);
  const PlannedSuite planned =
      plan_suite(arguments.plan, builtin_workloads(), arguments.survey(console), console);

  catch_interruptions();
  const tune::Tuning tuning =
      tune::tune(planned, arguments.context(), arguments.cache, arguments.run, console);
  console.clear_progress();
  const bool passed = tuning.outcome.status == ExitStatus::passed;
  outputs.write(tune::render_tuning(tuning), passed ? Source::whole_run : Source::broken_run);
  if (!tuning.outcome.why.empty()) console.error(tuning.outcome.why);
  return tuning.outcome.status;
}

}  // namespace gpubench

#include "commands.h"
#include "kernels/builtin.h"
#include "report/render.h"
#include "run/context.h"
#include "run/interruption.h"
#include "run/outcome.h"

namespace gpubench {

ExitStatus run_command(const Arguments& arguments, Console& console) {
  const Outputs outputs(arguments.files, arguments.format, Format::gbench);
  outputs.check_not_overwriting(arguments.plan.suite);
  const bool resumable = !outputs.journal_path().empty();
  if (arguments.run.resume && !resumable) {
    throw InputError(
        "--resume needs the -o FILE of the unfinished run, beside which its journal is");
  }
  auto [plan, machine] =
      plan_suite(arguments.plan, builtin_workloads(), arguments.survey(console), console);
  Context context = read_context(arguments.plan.suite);
  context.seed = arguments.seed.value_or(context.seed);

  catch_interruptions();
  Journal journal(outputs.journal_path(), console);
  const Results results = run_plan({.context = std::move(context), .plan = std::move(plan)},
                                   machine, arguments.run, journal, console);
  console.clear_progress();

  const std::optional<ExitStatus> signalled = interruption();
  Outcome outcome = signalled ? Outcome{*signalled, "interrupted"} : judge(results);
  try {
    outputs.write(render_results({&results, 1}));
    if (!is_unfinished(results)) journal.remove();
  } catch (const CouldNotTell& problem) {
    console.error(problem.what());
    if (outcome.status == ExitStatus::passed) outcome.status = ExitStatus::could_not_tell;
  }
  if (!outcome.why.empty()) console.error(outcome.why);
  if (std::error_code error; resumable && std::filesystem::exists(outputs.journal_path(), error)) {
    console.notice("to continue, repeat the command with --resume");
  }
  return outcome.status;
}

}  // namespace gpubench

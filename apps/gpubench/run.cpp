#include "commands.h"
#include "commands/report/render.h"
#include "kernels/builtin.h"
#include "run/interruption.h"
#include "run/outcome.h"

namespace gpubench {
namespace {

Results measure(Results planned, const Machine& machine, const Arguments& arguments,
                const Outputs& outputs, Journal& journal, Console& console) {
  const GateArguments& gate = arguments.gate;
  if (!gate.is_wanted())
    return run_plan(std::move(planned), machine, arguments.run, journal, console);

  refuse_single_rounds(planned, "this run");
  const GateRules rules{.compare = arguments.compare_options(),
                        .max_rounds = gate.max_rounds,
                        .workloads = builtin_workloads()};
  if (gate.alternates()) {
    return run_against(gate.old_side, arguments.plan, planned, machine, arguments.run, rules,
                       console);
  }
  const Baseline baseline = load_baseline(gate.baseline, planned, gate.last);
  for (const Results& run : baseline.runs) outputs.check_not_overwriting(run.file);
  return run_with_baseline(baseline, std::move(planned), machine, arguments.run, rules, journal,
                           console);
}

Outcome outcome_of(const Results& results) {
  if (const std::optional<ExitStatus> signalled = interruption())
    return {*signalled, "interrupted"};
  if (!results.comparison) return judge(results);
  const ExitStatus status = results.comparison->status;
  return {status, status == ExitStatus::passed ? "" : results.comparison->summary};
}

}  // namespace

ExitStatus run_command(const Arguments& arguments, Console& console) {
  const Outputs outputs(arguments.files, arguments.format, Format::gbench);
  outputs.check_not_overwriting(arguments.plan.suite);
  outputs.check_not_overwriting(arguments.plan.tuned);
  outputs.check_not_overwriting(arguments.gate.old_side.suite);
  outputs.check_not_overwriting(arguments.gate.baseline);
  const bool resumable = !outputs.journal_path().empty() && !arguments.gate.alternates();
  if (arguments.run.resume && !resumable) {
    throw InputError(
        arguments.gate.alternates()
            ? "a run that alternates two sides cannot be resumed"
            : "--resume needs the -o FILE of the unfinished run, beside which its journal is");
  }
  Context context = arguments.context();
  auto [plan, machine, suite] = arguments.plan_run(context, console);
  const std::size_t soaks = arguments.plan.concurrent ? 1 : plan.devices.size();
  if (arguments.soak &&
      *arguments.soak * static_cast<double>(soaks) >= seconds_left(arguments.run)) {
    throw InputError("--soak, for " + counted(soaks, "device") +
                     " in turn, would take all of --time-limit");
  }

  catch_interruptions();
  Journal journal(outputs.journal_path(), console);
  const Results results = measure({.context = std::move(context), .plan = std::move(plan)}, machine,
                                  arguments, outputs, journal, console);
  console.clear_progress();

  Outcome outcome = outcome_of(results);
  try {
    outputs.write(render_results({&results, 1}), source_of(results));
    if (!is_unfinished(results)) journal.remove();
  } catch (const CouldNotTell& problem) {
    console.error(problem.what());
    if (outcome.status != ExitStatus::case_failed && !interruption()) {
      outcome.status = ExitStatus::could_not_tell;
    }
  }
  if (!outcome.why.empty()) console.error(outcome.why);
  if (std::error_code error; resumable && std::filesystem::exists(outputs.journal_path(), error)) {
    console.notice("to continue, repeat the command with --resume");
  }
  return outcome.status;
}

}  // namespace gpubench

#include <algorithm>

#include "commands.h"
#include "commands/compare/baseline/gated_run.h"
#include "commands/report/results_formats.h"
#include "flags.h"
#include "run/interruption.h"
#include "run/outcome.h"
#include "suite/shipped.h"

namespace gpubench {
namespace {

Outcome outcome_of(const Results& results) {
  if (const std::optional<ExitStatus> signalled = interruption())
    return {*signalled, "interrupted"};
  if (!results.comparison) return judge(results);
  const ExitStatus status = results.comparison->status;
  if (status == ExitStatus::passed) return judge_soaks(results);
  return {status, results.comparison->summary};
}

class RunCommand final : public Command {
 public:
  RunCommand() : Command("run", "Measure a suite") {
    measure_.add_suite(*this);
    output_.add_to(*this, kResultsFormats.offered());
    measure_.add_time_limit(*this);
    add({"--resume", "", "Continue an unfinished run that had the same -o", &measure_.run.resume});
    add({"--seed", "", "Repeat the order of cases of an earlier run", &measure_.seed});
    measure_.add_lock_timeout(*this);
    add(time_flag("--soak", "First burn each device in for this long, with checked GEMMs",
                  [this](double seconds) { soak_ = seconds; }));
    add(path_flag("--save-wrong", "FOLDER",
                  "Save a kernel's wrong output and the expected one there, as safetensors",
                  measure_.run.mismatch_folder));
    add_gate_flags();
    measure_.add_case_selection(*this);
  }

  ExitStatus run(Console& console) override {
    refuse_clashing_flags();
    measure_.resolve();
    const OldSide old_side{.suite = find_suite(old_suite_), .program = old_program_};
    const Outputs outputs = output_.open(measure_.shard);
    for (const std::filesystem::path& input : {measure_.plan.suite, measure_.plan.tuned,
                                               old_side.suite, std::filesystem::path(baseline_)}) {
      outputs.check_not_overwriting(input);
    }
    const bool resumable = !outputs.journal_path().empty();
    if (measure_.run.resume && !resumable) {
      throw InputError(
          "--resume needs the -o FILE of the unfinished run, beside which its journal is");
    }
    Context context = measure_.context();
    context.soak_seconds = soak_;
    auto [plan, machine, suite] = measure_.plan_run(context, console);
    const std::size_t soaks = measure_.plan.concurrent ? 1 : plan.devices.size();
    if (soak_ && *soak_ * static_cast<double>(soaks) >= seconds_left(measure_.run)) {
      throw InputError("--soak, for " + counted(soaks, "device") +
                       " in turn, would take all of --time-limit");
    }

    catch_interruptions();
    Journal journal(outputs.journal_path(), console);
    const Results results = measure({.context = std::move(context), .plan = std::move(plan)},
                                    machine, old_side, outputs, journal, console);
    console.clear_progress();

    Outcome outcome = outcome_of(results);
    try {
      outputs.write(kResultsFormats, {&results, 1}, source_of(results));
      if (!is_unfinished(results)) journal.remove();
    } catch (const CouldNotTell& problem) {
      console.error(problem.what());
      if (outcome.status != ExitStatus::case_failed && !interruption()) {
        outcome.status = ExitStatus::could_not_tell;
      }
    }
    if (!outcome.why.empty()) console.error(outcome.why);
    if (std::error_code error;
        resumable && std::filesystem::exists(outputs.journal_path(), error)) {
      console.notice("to continue, repeat the command with --resume");
    }
    return outcome.status;
  }

 private:
  [[nodiscard]] bool alternates() const { return !old_suite_.empty() || !old_program_.empty(); }
  [[nodiscard]] bool is_gated() const { return !baseline_.empty() || alternates(); }

  void add_gate_flags() {
    add(path_flag("--baseline", "PATH",
                  "Judge the run against these results, or this folder of them", baseline_))
        .group = kGateGroup;
    for (Flag flag :
         {path_flag("--against", "PATH", "Take turns with this older suite, and judge the pairs",
                    old_suite_),
          path_flag("--against-binary", "PATH", "The same, with this older gpubench",
                    old_program_)}) {
      flag.excludes = "--baseline";
      add(std::move(flag)).group = kGateGroup;
    }
    add(count_flag("--max-rounds", 2,
                   "Rounds for a case in doubt (default: 3 times its own, or 4 with --against)",
                   [this](int count) { max_rounds_ = count; }))
        .group = kGateGroup;
    compare_.add_to(*this);
  }

  void refuse_clashing_flags() const {
    for (const Flag& flag : flags) {
      // Whoever gives one of these believes that the run is being judged.
      if (flag.given && flag.group == kGateGroup && !is_gated()) {
        throw InputError(flag.name + " needs --baseline, --against or --against-binary");
      }
    }
    if (measure_.shard && is_gated()) {
      throw InputError(
          "a shard cannot be judged by itself; merge the parts with report, and then use compare");
    }
    if (soak_ && alternates())
      throw InputError("--soak cannot be used with --against or --against-binary");
  }

  Results measure(Results planned, const Machine& machine, const OldSide& old_side,
                  const Outputs& outputs, Journal& journal, Console& console) const {
    const RunOptions& options = measure_.run;
    if (!is_gated()) return run_plan(std::move(planned), machine, options, journal, console);

    refuse_single_rounds(planned, "this run");
    GateRules rules{.compare = compare_.options, .max_rounds = max_rounds_};
    const PlanRequest& request = measure_.plan;
    rules.compare.filter = request.filter;
    rules.compare.devices_narrowed =
        !request.device.empty() &&
        std::ranges::count(split(to_lower(request.device), ','), "all") == 0;
    if (alternates())
      return run_against(old_side, request, planned, machine, options, rules, journal, console);
    const Baseline baseline = load_baseline(baseline_, planned, compare_.last);
    for (const Results& each : baseline.runs) outputs.check_not_overwriting(each.file);
    return run_with_baseline(baseline, std::move(planned), machine, options, rules, journal,
                             console);
  }

  MeasureFlags measure_;
  OutputFlags output_;
  CompareFlags compare_;
  std::optional<double> soak_;
  std::string baseline_;  // A file or a folder.
  std::string old_suite_;
  std::string old_program_;
  std::optional<int> max_rounds_;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<RunCommand>(); }

}  // namespace gpubench

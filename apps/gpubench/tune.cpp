#include "commands.h"
#include "commands/tune/writers.h"
#include "flags.h"
#include "kernels/builtin.h"
#include "run/interruption.h"

namespace gpubench {
namespace {

constexpr Formats<tune::Tuning> kTuneFormats{.lay_out = tune::lay_out,
                                             .json = tune::write_tuning_json};

class TuneCommand final : public Command {
 public:
  TuneCommand() : Command("tune", "Pick and store the fastest variant of each case") {
    measure_.add_suite(*this);
    output_.add_to(*this, kTuneFormats.offered());
    add(path_flag("--cache", "FILE", "The file of choices to add to; made if need be", cache_))
        .required = true;
    add({"--seed", "", "Repeat the order of candidates of an earlier tuning", &measure_.seed});
    measure_.add_lock_timeout(*this);
  }

  ExitStatus run(Console& console) override {
    measure_.resolve();
    const Outputs outputs = output_.open();
    outputs.check_not_overwriting(measure_.plan.suite);
    outputs.check_not_overwriting(cache_);
    tune::check_cache(cache_);
    const PlannedSuite planned =
        plan_suite(measure_.plan, builtin_workloads(), measure_.survey(console), console);

    catch_interruptions();
    const tune::Tuning tuning =
        tune::tune(planned, measure_.context(), cache_, measure_.run, console);
    console.clear_progress();
    const bool passed = tuning.outcome.status == ExitStatus::passed;
    outputs.write(kTuneFormats, tuning, passed ? Source::whole_run : Source::broken_run);
    if (!tuning.outcome.why.empty()) console.error(tuning.outcome.why);
    return tuning.outcome.status;
  }

 private:
  MeasureFlags measure_;
  OutputFlags output_;
  std::string cache_;
};

}  // namespace

std::unique_ptr<Command> tune_command() { return std::make_unique<TuneCommand>(); }

}  // namespace gpubench

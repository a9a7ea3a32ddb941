#include "commands.h"
#include "commands/reproduce/catalogue.h"
#include "commands/reproduce/exports.h"
#include "commands/reproduce/layout.h"
#include "commands/reproduce/loading.h"
#include "core/files.h"
#include "core/units.h"
#include "flags.h"
#include "kernels/builtin.h"
#include "run/context.h"
#include "run/interruption.h"
#include "suite/measure_keys.h"

namespace gpubench {
namespace {

// Of a reproduction, and of the catalogue.
template <typename Subject>
constexpr Formats<Subject> kReproduceFormats{
    .lay_out = [](const Subject& subject, Medium) { return reproduce::lay_out(subject); },
    .json = [](std::ostream& out,
               const Subject& subject) { reproduce::write_as_json(out, subject); },
    .csv = [](std::ostream& out,
              const Subject& subject) { reproduce::write_as_csv(out, subject); }};

void emit(const reproduce::Reproduction& reproduction, const std::string& file, Console& console) {
  if (!reproduction.has_suite())
    throw CouldNotTell("--emit: no claim can be rerun, so there is no suite");
  const NewFile suite{file, [&](std::ostream& out) { out << reproduction.suite_text(); }};
  const std::vector<std::string> problems = replace_files({&suite, 1}, Source::editable, console);
  if (!problems.empty()) throw CouldNotTell(problems.front());
  console.notice("the equivalent suite is in " + in_quotes(file));
}

class ReproduceCommand final : public Command {
 public:
  ReproduceCommand() : Command("reproduce", "Rerun a vendor's report, and judge it") {
    add(path_flag(
        "report", "REPORT",
        "A tool's output, - for standard input, or a name from the catalogue; none lists those",
        report_));
    add({"--dry-run", "", "Only read the report; touch no device", &dry_run_});
    add(path_flag("--emit", "FILE", "Save the equivalent suite, to edit and run", emit_));
    add({"--tolerance", "SHARE", "How far a figure may be from its claim (default 5%)",
         [this](const std::string& text) {
           rules_.tolerance = parse_real(text) == 0 ? 0 : parse_share(text, "it");
         }});
    add({"--match", "median|cell",
         "Compare a matrix by its median and slowest cell (default), or by cell",
         [this](const std::string& text) {
           rules_.match = parse_enum<reproduce::Match>(text, "way to match");
         }});
    add_filter_flags(*this, measure_.plan.filter);
    measure_.add_overrides(*this);
    measure_.add_devices(*this, "the first GPU, or else the CPU; for a matrix, every GPU");
    measure_.add_time_limit(*this);
    measure_.add_lock_timeout(*this);
    output_.add_to(*this, kReproduceFormats<reproduce::Reproduction>.offered());
  }

  ExitStatus run(Console& console) override {
    measure_.resolve();
    const Outputs outputs = output_.open();
    if (report_.empty()) {
      list_catalogue(outputs, console);
      return ExitStatus::passed;
    }
    const std::filesystem::path report = reproduce::file_of(report_);
    outputs.check_not_overwriting(report);
    check_emitted_file(outputs, report);
    const DeviceChoice choice = measure_.plan.device_choice();
    reproduce::Reproduction reproduction(report_, measure_.plan, rules_, builtin_workloads(),
                                         console);

    // What was read is shown even if a file cannot be written.
    bool all_written = true;
    const auto attempt = [&](const auto& write) {
      try {
        write();
      } catch (const CouldNotTell& problem) {
        console.error(problem.what());
        all_written = false;
      }
    };
    if (!emit_.empty()) attempt([&] { emit(reproduction, emit_, console); });
    if (!dry_run_) {
      std::optional<Results> results;
      if (reproduction.has_suite()) results = measure(reproduction, choice, console);
      reproduction.conclude(std::move(results));
    }
    const std::optional<Results>& results = reproduction.results();
    const Source source = results ? source_of(*results) : Source::broken_run;
    attempt(
        [&] { outputs.write(kReproduceFormats<reproduce::Reproduction>, reproduction, source); });

    if (const std::optional<ExitStatus> signalled = interruption()) {
      console.error("interrupted");
      return *signalled;
    }
    const Outcome outcome = reproduction.outcome();
    if (!outcome.why.empty()) console.error(outcome.why);
    const bool stands = all_written || outcome.status == ExitStatus::case_failed;
    return stands ? outcome.status : ExitStatus::could_not_tell;
  }

 private:
  void list_catalogue(const Outputs& outputs, Console& console) {
    if (!emit_.empty()) {
      throw InputError("--emit needs a report, or a name from the catalogue");
    }
    std::vector<reproduce::Publication> entries = reproduce::builtin_catalogue();
    std::erase_if(entries, [&](const reproduce::Publication& entry) {
      return !measure_.plan.filter.admits(entry.name, entry.name);
    });
    if (entries.empty())
      throw CouldNotTell("--filter and --exclude leave no name of the catalogue");
    const DeviceChoice choice = measure_.plan.device_choice();
    std::vector<DeviceInfo> devices;
    if (!dry_run_) {
      devices = choice.select_or_all(measure_.survey(console)(choice.backends()));
    }
    outputs.write(kReproduceFormats<std::vector<reproduce::Listed>>,
                  reproduce::list_catalogue(std::move(entries), devices));
  }

  void check_emitted_file(const Outputs& outputs, const std::filesystem::path& report) const {
    if (emit_.empty()) return;
    check_writable(emit_);
    if (!report.empty() && !is_pipe_or_device(emit_) && is_same_file(emit_, report)) {
      throw InputError({"--emit"}, in_quotes(emit_) + " is the report, which would be lost");
    }
    if (outputs.includes(emit_)) throw InputError({"--emit"}, in_quotes(emit_) + " is also an -o");
  }

  Results measure(const reproduce::Reproduction& reproduction, const DeviceChoice& choice,
                  Console& console) {
    auto [plan, machine, suite] = reproduction.plan(choice, measure_.survey(console), console);
    Context context = read_context(report_);
    catch_interruptions();
    Journal journal({}, console);
    Results results = run_plan({.context = std::move(context), .plan = std::move(plan)}, machine,
                               measure_.run, journal, console);
    console.clear_progress();
    return results;
  }

  std::string report_;  // A file, "-" or a name from the catalogue. Empty lists the catalogue.
  std::string emit_;
  bool dry_run_ = false;
  reproduce::Rules rules_;
  MeasureFlags measure_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> reproduce_command() { return std::make_unique<ReproduceCommand>(); }

}  // namespace gpubench

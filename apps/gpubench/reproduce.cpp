#include "commands.h"
#include "commands/report/render.h"
#include "commands/reproduce/catalogue.h"
#include "commands/reproduce/formats.h"
#include "commands/reproduce/loading.h"
#include "core/files.h"
#include "kernels/builtin.h"
#include "run/context.h"
#include "run/interruption.h"

namespace gpubench {
namespace {

namespace fs = std::filesystem;

void list_catalogue(const Arguments& arguments, const Outputs& outputs, Console& console) {
  if (!arguments.reproduce.emit.empty()) {
    throw InputError("--emit needs a report, or a name from the catalogue");
  }
  std::vector<reproduce::Publication> entries = reproduce::builtin_catalogue();
  std::erase_if(entries, [&](const reproduce::Publication& entry) {
    return !arguments.plan.filter.admits(entry.name, entry.name);
  });
  if (entries.empty()) throw CouldNotTell("--filter and --exclude leave no name of the catalogue");
  const DeviceChoice choice = arguments.plan.device_choice();
  std::vector<DeviceInfo> devices;
  if (!arguments.reproduce.dry_run) {
    devices = choice.select_or_all(arguments.survey(console)(choice.backends()));
  }
  outputs.write(reproduce::render_catalogue(std::move(entries), devices));
}

// The files need not exist yet.
bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  if (fs::equivalent(a, b, error)) return true;
  const fs::path first = fs::weakly_canonical(fs::absolute(a, error), error);
  return !error && first == fs::weakly_canonical(fs::absolute(b, error), error);
}

void check_emitted_file(const Arguments& arguments, const fs::path& report) {
  const std::string& file = arguments.reproduce.emit;
  if (file.empty()) return;
  check_writable(file);
  if (!report.empty() && !is_pipe_or_device(file) && is_same_file(file, report)) {
    throw InputError({"--emit"}, in_quotes(file) + " is the report, which would be lost");
  }
  for (const std::string& output : arguments.files) {
    if (is_same_file(file, output))
      throw InputError({"--emit"}, in_quotes(file) + " is also an -o");
  }
}

void emit(const reproduce::Reproduction& reproduction, const std::string& file, Console& console) {
  if (!reproduction.has_suite())
    throw CouldNotTell("--emit: no claim can be rerun, so there is no suite");
  const NewFile suite{file, [&](std::ostream& out) { out << reproduction.suite_text(); }};
  if (is_pipe_or_device(file)) {
    write_atomically(file, suite.write);
  } else if (const auto problems = replace_files({&suite, 1}, Source::editable, console);
             !problems.empty()) {
    throw CouldNotTell(problems.front());
  }
  console.notice("the equivalent suite is in " + in_quotes(file));
}

Results measure(const reproduce::Reproduction& reproduction, const DeviceChoice& choice,
                const Arguments& arguments, Console& console) {
  auto [plan, machine, suite] = reproduction.plan(choice, arguments.survey(console), console);
  Context context = read_context(arguments.reproduce.report);
  catch_interruptions();
  Journal journal({}, console);
  Results results = run_plan({.context = std::move(context), .plan = std::move(plan)}, machine,
                             arguments.run, journal, console);
  console.clear_progress();
  return results;
}

}  // namespace

ExitStatus reproduce_command(const Arguments& arguments, Console& console) {
  const ReproduceArguments& own = arguments.reproduce;
  const Outputs outputs(arguments.files, arguments.format, reproduce::kLastFormat);
  if (own.report.empty()) {
    list_catalogue(arguments, outputs, console);
    return ExitStatus::passed;
  }
  const fs::path report = reproduce::file_of(own.report);
  outputs.check_not_overwriting(report);
  check_emitted_file(arguments, report);
  const DeviceChoice choice = arguments.plan.device_choice();
  reproduce::Reproduction reproduction(own.report, arguments.plan, own.rules, builtin_workloads(),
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
  if (!own.emit.empty()) attempt([&] { emit(reproduction, own.emit, console); });
  if (!own.dry_run) {
    std::optional<Results> results;
    if (reproduction.has_suite()) results = measure(reproduction, choice, arguments, console);
    reproduction.conclude(std::move(results));
  }
  const std::optional<Results>& results = reproduction.results();
  const Source source = results ? source_of(*results) : Source::broken_run;
  attempt([&] { outputs.write(reproduce::render_reproduction(reproduction), source); });

  if (const std::optional<ExitStatus> signalled = interruption()) {
    console.error("interrupted");
    return *signalled;
  }
  const Outcome outcome = reproduction.outcome();
  if (!outcome.why.empty()) console.error(outcome.why);
  const bool stands = all_written || outcome.status == ExitStatus::case_failed;
  return stands ? outcome.status : ExitStatus::could_not_tell;
}

}  // namespace gpubench

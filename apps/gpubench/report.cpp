#include <fmt/format.h>

#include <algorithm>

#include "commands.h"
#include "commands/report/results_formats.h"
#include "flags.h"
#include "formats/read_results.h"
#include "kernels/builtin.h"
#include "results/selection.h"
#include "results/shards.h"

namespace gpubench {
namespace {

std::vector<Results> read_runs(const std::vector<std::string>& paths) {
  std::vector<Results> runs;
  for (const std::string& path : paths) {
    if (std::error_code error; !std::filesystem::is_directory(path, error)) {
      runs.push_back(read_results(path, builtin_workloads()));
      continue;
    }
    std::vector<Results> found = read_results_folder(path, builtin_workloads());
    if (found.empty()) throw InputError({printable(path)}, "this folder holds no *.json file");
    std::ranges::move(found, std::back_inserter(runs));
  }
  std::ranges::stable_sort(runs, {}, [](const Results& run) { return run.context.date; });
  return runs;
}

class ReportCommand final : public Command {
 public:
  ReportCommand() : Command("report", "Render stored results in any format") {
    add({"results", "PATH",
         "JSON files of gpubench, Google Benchmark or nvbench, or folders of them", &paths_})
        .required = true;
    add_filter_flags(*this, filter_);
    output_.add_to(*this, kResultsFormats.offered());
  }

  ExitStatus run(Console& console) override {
    const Outputs outputs = output_.open();
    std::vector<Results> runs = read_runs(paths_);
    for (const Results& run : runs) outputs.check_not_overwriting(run.file);
    merge_shards(runs);
    for (const Format format : {Format::json, Format::gbench}) {
      if (runs.size() == 1 || !outputs.includes(format)) continue;
      throw InputError(
          fmt::format("the format {} holds one run, but {} were given; csv holds several",
                      name_of(format), runs.size()));
    }

    const std::string example = runs.front().plan.cases.front().id;
    for (Results& run : runs) keep_admitted(run, filter_);
    std::erase_if(runs, [](const Results& run) { return run.plan.cases.empty(); });
    if (runs.empty()) {
      throw CouldNotTell(
          "--filter and --exclude leave no case; a pattern must match a benchmark's name or a "
          "whole id, such as " +
          in_quotes(example));
    }
    outputs.write(kResultsFormats, runs);
    ExitStatus status = ExitStatus::passed;
    for (const Results& run : runs) {
      if (run.context.absent_shards.empty()) continue;
      console.error(run.plan.name + ": " + describe_absent_shards(run));
      status = ExitStatus::could_not_tell;
    }
    return status;
  }

 private:
  std::vector<std::string> paths_;
  CaseFilter filter_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace gpubench

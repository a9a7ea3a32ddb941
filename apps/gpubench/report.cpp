#include <fmt/format.h>

#include <algorithm>

#include "commands.h"
#include "commands/report/render.h"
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

}  // namespace

ExitStatus report_command(const Arguments& arguments, Console& console) {
  const Outputs outputs(arguments.files, arguments.format, Format::gbench);
  std::vector<Results> runs = read_runs(arguments.reported);
  for (const Results& run : runs) outputs.check_not_overwriting(run.file);
  merge_shards(runs);
  for (const Format format : {Format::json, Format::gbench}) {
    if (runs.size() == 1 || !outputs.includes(format)) continue;
    throw InputError(
        fmt::format("the format {} holds one run, but {} were given; csv holds several",
                    name_of(format), runs.size()));
  }

  const std::string example = runs.front().plan.cases.front().id;
  for (Results& run : runs) keep_admitted(run, arguments.plan.filter);
  std::erase_if(runs, [](const Results& run) { return run.plan.cases.empty(); });
  if (runs.empty()) {
    throw CouldNotTell(
        "--filter and --exclude leave no case; a pattern must match a benchmark's name or a whole "
        "id, such as " +
        in_quotes(example));
  }
  outputs.write(render_results(runs));
  ExitStatus status = ExitStatus::passed;
  for (const Results& run : runs) {
    if (run.context.absent_shards.empty()) continue;
    console.error(run.plan.name + ": " + describe_absent_shards(run));
    status = ExitStatus::could_not_tell;
  }
  return status;
}

}  // namespace gpubench

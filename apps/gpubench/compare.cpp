#include "commands.h"
#include "commands/compare/baseline/folder_pairs.h"
#include "commands/report/render.h"
#include "formats/read_results.h"
#include "kernels/builtin.h"

namespace gpubench {
namespace {

Results judge_file(const Arguments& arguments, const Outputs& outputs) {
  const GateArguments& gate = arguments.gate;
  Results fresh = read_results(gate.results, builtin_workloads());
  refuse_single_rounds(fresh, in_quotes(gate.results));
  const Baseline baseline = load_baseline(gate.baseline, fresh, gate.last);
  for (const Results& run : baseline.runs) outputs.check_not_overwriting(run.file);
  fresh.comparison = compare(baseline, fresh, arguments.compare_options(), builtin_workloads());
  return fresh;
}

Results judge_folder(const Arguments& arguments, const Outputs& outputs) {
  const GateArguments& gate = arguments.gate;
  if (std::error_code error; std::filesystem::is_regular_file(gate.baseline, error)) {
    throw InputError(in_quotes(gate.results) + " is a folder, so the baseline must be one too");
  }
  const auto read = [&](const std::string& folder) {
    std::vector<Results> runs = read_results_folder(folder, builtin_workloads());
    if (runs.empty()) throw CouldNotTell(in_quotes(folder) + " holds no results");
    for (const Results& run : runs) outputs.check_not_overwriting(run.file);
    return runs;
  };
  const std::vector<Results> stored = read(gate.baseline);
  return compare_folders(stored, read(gate.results), gate.last, arguments.compare_options(),
                         builtin_workloads());
}

}  // namespace

ExitStatus compare_command(const Arguments& arguments, Console& /*console*/) {
  const Outputs outputs(arguments.files, arguments.format, Format::junit);
  outputs.check_not_overwriting(arguments.gate.results);
  outputs.check_not_overwriting(arguments.gate.baseline);
  std::error_code error;
  const Results judged = std::filesystem::is_directory(arguments.gate.results, error)
                             ? judge_folder(arguments, outputs)
                             : judge_file(arguments, outputs);
  outputs.write(render_comparison(judged));
  return judged.comparison ? judged.comparison->status : ExitStatus::could_not_tell;
}

}  // namespace gpubench

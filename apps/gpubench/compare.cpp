#include "commands.h"
#include "commands/compare/baseline/folder_pairs.h"
#include "commands/report/results_formats.h"
#include "flags.h"
#include "formats/formats.h"
#include "formats/read_results.h"
#include "kernels/builtin.h"

namespace gpubench {
namespace {

const Comparison& comparison_of(const Results& judged) {
  if (!judged.comparison) throw CouldNotTell("nothing was compared");
  return *judged.comparison;
}

constexpr Formats<Results> kCompareFormats{
    .lay_out = lay_out_comparison,
    .json = [](std::ostream& out,
               const Results& run) { write_comparison_json(out, comparison_of(run)); },
    .csv = [](std::ostream& out,
              const Results& run) { write_comparison_csv(out, comparison_of(run)); },
    .junit = [](std::ostream& out, const Results& run) { write_junit(out, {&run, 1}); }};

class CompareCommand final : public Command {
 public:
  CompareCommand() : Command("compare", "Judge results against earlier ones") {
    add(path_flag("base", "PATH", "Results, or a folder of them", base_)).required = true;
    add(path_flag("new", "PATH", "Results, or a folder of several programs' results", new_))
        .required = true;
    add_filter_flags(*this, compare_.options.filter);
    compare_.add_to(*this);
    output_.add_to(*this, kCompareFormats.offered());
  }

  ExitStatus run(Console& /*console*/) override {
    const Outputs outputs = output_.open();
    outputs.check_not_overwriting(new_);
    outputs.check_not_overwriting(base_);
    std::error_code error;
    const Results judged =
        std::filesystem::is_directory(new_, error) ? judge_folder(outputs) : judge_file(outputs);
    outputs.write(kCompareFormats, judged);
    return comparison_of(judged).status;
  }

 private:
  Results judge_file(const Outputs& outputs) const {
    Results fresh = read_results(new_, builtin_workloads());
    refuse_single_rounds(fresh, in_quotes(new_));
    const Baseline baseline = load_baseline(base_, fresh, compare_.last);
    for (const Results& run : baseline.runs) outputs.check_not_overwriting(run.file);
    fresh.comparison = compare(baseline, fresh, compare_.options);
    return fresh;
  }

  Results judge_folder(const Outputs& outputs) const {
    if (std::error_code error; std::filesystem::is_regular_file(base_, error)) {
      throw InputError(in_quotes(new_) + " is a folder, so the baseline must be one too");
    }
    const auto read = [&](const std::string& folder) {
      std::vector<Results> runs = read_results_folder(folder, builtin_workloads());
      if (runs.empty()) throw CouldNotTell(in_quotes(folder) + " holds no results");
      for (const Results& run : runs) outputs.check_not_overwriting(run.file);
      return runs;
    };
    const std::vector<Results> stored = read(base_);
    return compare_folders(stored, read(new_), compare_.last, compare_.options);
  }

  std::string base_;
  std::string new_;
  CompareFlags compare_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace gpubench

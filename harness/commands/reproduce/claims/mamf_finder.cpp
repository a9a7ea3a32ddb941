// Reads mamf-finder, which times PyTorch's matrix product over many shapes and reports the best.
#include <fmt/format.h>

#include <array>
#include <utility>

#include "commands/reproduce/claims/command.h"
#include "commands/reproduce/claims/gemm.h"
#include "commands/reproduce/claims/readers.h"

namespace gpubench::claims {
namespace {

struct MamfOutcome {
  int line = 0;
  std::string statistic;  // The tool's word: "mean", "median", "max", "MAMF" or "MSMF".
  std::string rate;
  std::string shape;
  int version = 2;
  bool evicts = true;
};

struct MamfRun {
  Command command;
  std::string dtype;
  std::string device;
  std::string torch;
  bool tunable = false;
  bool is_mixed = false;
  std::vector<MamfOutcome> outcomes;
  std::optional<MamfOutcome> best_so_far;  // From the lines of progress.
};

std::string dtype_from_torch(std::string_view name) {
  constexpr auto kNames = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"bfloat16", "bf16"},
       {"float16", "fp16"},
       {"float32", "fp32"},
       {"float64", "fp64"},
       {"float8_e4m3fn", "fp8_e4m3"},
       {"float8_e4m3fnuz", "fp8_e4m3fnuz"}});
  if (name.starts_with("torch.")) name.remove_prefix(name.find('.') + 1);
  for (const auto& [theirs, ours] : kNames) {
    if (theirs == name) return std::string(ours);
  }
  return "";
}

// PyTorch is row-major, so BLAS computes the transposed product.
void choose_mamf_shape(const MamfOutcome& outcome, GemmRun& gemm) {
  const std::vector<std::string> sizes = split(outcome.shape, 'x');
  const auto size = [&](std::size_t i) { return whole_number(sizes[i], kMostExtent).value_or(0); };
  // The first version summed over the middle size, and transposed only fp8.
  const bool first = outcome.version == 1;
  gemm.n = size(0);
  gemm.m = size(first ? 2 : 1);
  gemm.k = size(first ? 1 : 2);
  gemm.layout = first && !gemm.input.starts_with("fp8") ? "nn" : "tn";
}

Claim claim_of_outcome(const MamfRun& run, const MamfOutcome& outcome) {
  Claim claim{.line = outcome.line, .device = run.device};
  claim.conditions = {.library = joined({"PyTorch", run.torch}, " "), .input_data = "normal"};
  std::string dtype = run.dtype.empty() ? run.command.value({"--dtype"}) : run.dtype;
  if (dtype.empty()) {
    dtype = "bfloat16";
    if (!run.command.is_known()) claim.assumed.emplace_back("bf16, the tool's default");
  }
  GemmRun gemm{.input = dtype_from_torch(dtype), .data = "normal", .tuned = run.tunable};
  gemm.output = gemm.input;
  if (gemm.input.empty()) rule_out(claim, "gpubench has no product of " + in_quotes(dtype));
  if (run.is_mixed) rule_out(claim, "runs in several dtypes are mixed here; paste one by itself");
  if (outcome.version > 2) {
    rule_out(claim, "the tool chose its bursts and pauses from the GPU's power and clock");
  }
  choose_mamf_shape(outcome, gemm);
  gemm.timing = {
      .warmup =
          whole_number(run.command.value({"--num_warmup_iterations"}), kMostRepeats).value_or(50),
      .samples = run.command.count({"--num_iterations"}, kMostRepeats).value_or(100),
      .statistic = outcome.statistic == "max" ? "min" : outcome.statistic,
      .cache = outcome.evicts ? "cold" : "warm"};
  if (!run.command.is_known())
    claim.assumed.emplace_back("50 launches to warm up and 100 timed, the tool's defaults");
  if (outcome.version == 2) {
    gemm.more["heat_seconds"] = "30";
    claim.differences.emplace_back("the tool refills the output before each launch");
  }
  if (run.tunable) {
    claim.differences.emplace_back(
        "PyTorch tuned the product, and the rerun takes the fastest of the library's first 8");
  }
  claim.method = fmt::format("{} launches, at the best of the shapes tried", gemm.timing.samples);
  gemm.describe(claim);
  claim.label = fmt::format("{} at {}", outcome.statistic, outcome.shape);
  return claim;
}

class MamfReader {
 public:
  explicit MamfReader(Collector& out) : out_(out) {}

  void read(std::span<const Line> lines) {
    for (const Line& line : lines) {
      if (contains(line.text, "TFLOPS")) {
        read_figures(line);
      } else {
        read_setting(line);
      }
    }
    end_run();
  }

 private:
  void read_setting(const Line& line) {
    static const Pattern dtype(R"(\*\* Dtype: (\S+))");
    static const Pattern device(R"(.*DeviceProperties\(name='([^']+)')");
    static const Pattern torch(R"((?:- )?torch=(\d\S+))");
    const std::string& text = line.text;
    if (auto command = Command::in(text, {"mamf-finder.py", "mamaf-finder.py"})) {
      if (!command->arguments().empty()) next_run().command = std::move(*command);
    } else if (const auto type = dtype.match(text)) {
      is_mixed_ = !next_run().dtype.empty() && (is_mixed_ || run_.dtype != type[1]);
      run_.dtype = type[1];
      out_.saw_tool();
    } else if (const auto name = contains(text, "Properties(") ? device.match(text) : Captures()) {
      next_run().device = name[1];
    } else if (const auto version = contains(text, "torch=") ? torch.match(text) : Captures()) {
      next_run().torch = version[1];
    } else if (contains(text, "PYTORCH_TUNABLEOP_ENABLED=") && !contains(text, "export")) {
      next_run().tunable = contains(text, "ENABLED=1");
    } else if (contains(text, "best outcomes were") || text.starts_with("Benchmark started on ")) {
      if (!run_.outcomes.empty()) end_run();
    }
    if (run_.command.variable("PYTORCH_TUNABLEOP_ENABLED") == "1") run_.tunable = true;
  }

  void read_figures(const Line& line) {
    static const Pattern best(
        R"(.*\b(mean|median|max|MAMF|MSMF)(?: \([^)]*\))?: ([\d.]+) TFLOPS @ (\d+x\d+x\d+) \(MxNxK\))");
    static const Pattern first(
        R"(.*The best outcome was ([\d.]+)(?:\(max\)/([\d.]+)\(median\))? ?TFLOPS @ (\d+x\d+x\d+) \(MxNxK\))");
    static const Pattern progress(R"(\d+ \| ([\d.]+)\(mean\) \S+ \S+ @ (\d+x\d+x\d+) \|)");
    static const Pattern average(R"((?:arithmetic mean|geometric mean|geomean): ([\d.]+) TFLOPS)");
    if (const auto step = progress.match(line.text)) {
      const auto rate = [](const std::string& text) {
        return figure_from(text).value_or(Figure{}).value;
      };
      if (!run_.best_so_far || rate(step[1]) > rate(run_.best_so_far->rate))
        run_.best_so_far = {line.number, "mean", step[1], step[2]};
    } else if (const auto mean = average.match(line.text)) {
      out_.notice(line.number, "{} TFLOP/s is an average over shapes, and so is no claim", mean[1]);
    } else if (const auto parts = best.match(line.text)) {
      run_.outcomes.push_back(
          {line.number, parts[1], parts[2], parts[3], parts[1][0] == 'M' ? 3 : 2});
    } else if (const auto old = first.match(line.text)) {
      const bool evicts = !old[2].empty();
      run_.outcomes.push_back({line.number, "max", old[1], old[3], 1, evicts});
      if (evicts) run_.outcomes.push_back({line.number, "median", old[2], old[3], 1});
    }
  }

  // A setting after a result belongs to another run.
  MamfRun& next_run() {
    if (!run_.outcomes.empty() || run_.best_so_far) end_run();
    return run_;
  }

  void end_run() {
    MamfRun run = std::exchange(run_, {});
    if (run.outcomes.empty() && run.best_so_far) {
      out_.notice(run.best_so_far->line,
                  "the summary is cut off, so this is the best shape so far");
      run.outcomes = {*run.best_so_far};
    }
    if (run.outcomes.empty()) return;
    run.is_mixed = is_mixed_;
    out_.start_table("mamf");
    for (const MamfOutcome& outcome : run.outcomes) {
      if (const std::optional<Figure> rate = figure_from(outcome.rate))
        out_.add(claim_of_outcome(run, outcome), *rate, {"TFLOP/s", 1e12, &metrics::kCompute});
    }
  }

  Collector& out_;
  MamfRun run_;
  bool is_mixed_ = false;  // Headers of different dtypes came with no result between them.
};

}  // namespace

void read_mamf_finder(std::span<const Line> lines, Collector& out) { MamfReader(out).read(lines); }

}  // namespace gpubench::claims

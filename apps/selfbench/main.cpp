// What the harness itself costs, and whether its times agree with Google Benchmark's own clock.
#include <benchmark/benchmark.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

#include "core/descriptor.h"
#include "core/process.h"
#include "core/statistics.h"
#include "core/stopwatch.h"
#include "core/temporary_folder.h"

namespace gpubench {
namespace {

struct ChildCost {
  double seconds = 0;
  double peak_bytes = 0;  // Resident, of the child or of any one of its own children.
};

// Runs a program from this one's folder, with its standard output in a file. Throws if it fails.
ChildCost run_sibling(std::vector<std::string> command, const std::filesystem::path& output) {
  command.front() = std::filesystem::read_symlink("/proc/self/exe").parent_path() / command.front();
  const Descriptor file(open(output.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  const ProcessOptions options{
      .descriptors = {{STDOUT_FILENO, file.get()}, {STDERR_FILENO, nowhere.get()}}};
  const Stopwatch clock;
  const ProcessExit exit = Process(command, options).wait();
  if (exit.status != 0) {
    throw std::runtime_error(command.front() + " " + command.at(1) + " " + exit.text());
  }
  return {.seconds = clock.seconds(), .peak_bytes = exit.peak_bytes};
}

class Scratch {
 public:
  [[nodiscard]] std::string file(const char* name) const { return folder_.path() / name; }
  [[nodiscard]] std::string suite(const std::string& text) const {
    std::ofstream(file("suite.yaml")) << text;
    return file("suite.yaml");
  }

 private:
  TemporaryFolder folder_;
};

void time_command(benchmark::State& state, const Scratch& scratch,
                  const std::vector<std::string>& command) {
  double peak = 0;
  while (state.KeepRunning()) {
    const ChildCost cost = run_sibling(command, scratch.file("output"));
    state.SetIterationTime(cost.seconds);
    peak = std::max(peak, cost.peak_bytes);
  }
  state.counters["peak_MB"] = peak / 1e6;
}

void version(benchmark::State& state) { time_command(state, Scratch(), {"gpubench", "--version"}); }

// On a T4, so that a third of the cases are gated, substituted and matched with their twins.
void plan(benchmark::State& state, const char* format) {
  const Scratch scratch;
  const std::string suite = scratch.suite(
      fmt::format("benchmarks: [{{workload: rnn_relu, params: {{dtype: [fp32, fp16, bf16], "
                  "batch: 4, hidden_size: 32, seq_len: {{from: 1, to: {}, step: 1}}}}}}]",
                  (state.range(0) + 2) / 3));
  time_command(state, scratch, {"gpubench", "plan", suite, "--assume", "t4", "--format", format});
  state.SetComplexityN(state.range(0));
}

std::vector<std::string> run_of_many_cases(const Scratch& scratch, std::int64_t samples) {
  const std::string suite = scratch.suite(
      fmt::format("measure: {{cache: warm, warmup: 0, samples: {}, launches_per_sample: 1}}\n"
                  "benchmarks: [{{workload: memcpy, params: {{threads: 1, "
                  "bytes: {{from: 10001, to: 20000, step: 1}}}}}}]",
                  samples));
  return {"gpubench",
          "run",
          suite,
          "--device",
          "cpu",
          "-o",
          scratch.file("results.json"),
          "-o",
          scratch.file("results.csv")};
}

// As many samples as `samples: auto` would allow a suite of this size at most.
constexpr std::int64_t kMostSamples = 160;

void supervise(benchmark::State& state) {
  const Scratch scratch;
  time_command(state, scratch, run_of_many_cases(scratch, kMostSamples));
}

// With itself, so that it passes. That is no less work.
void compare(benchmark::State& state) {
  const Scratch scratch;
  run_sibling(run_of_many_cases(scratch, state.range(0)), scratch.file("output"));
  const std::string results = scratch.file("results.json");
  time_command(state, scratch, {"gpubench", "compare", results, results, "--must-resolve=none"});
}

// The two programs alternate, and each pair gives one ratio of mean times.
void agreement(benchmark::State& state, const char* benchmark) {
  const Scratch scratch;
  const std::string suite = scratch.suite(
      fmt::format("measure: {{rounds: 1, statistic: mean, max_time: 200ms, precision: 0.001%}}\n"
                  "benchmarks: [{{{}}}]",
                  benchmark));
  const auto json_from = [&](const std::vector<std::string>& command) {
    run_sibling(command, scratch.file("output"));
    return nlohmann::json::parse(std::ifstream(scratch.file("output")));
  };
  std::vector<double> ratios;
  while (state.KeepRunning()) {
    const double ours = json_from({"gpubench", "run", suite, "--device", "cpu", "--format",
                                   "json"})["cases"][0]["seconds"]["mean"];
    const double theirs_us =
        json_from({"gbench", suite, "--device=cpu", "--clock=library", "--benchmark_format=json",
                   "--benchmark_min_time=0.2"})["benchmarks"][0]["real_time"];
    state.SetIterationTime(ours);
    ratios.push_back(ours * 1e6 / theirs_us);
  }
  const Interval interval = geometric_mean_interval(ratios).value_or(Interval{});
  state.counters["ratio"] = std::sqrt(interval.low * interval.high);
  state.counters["ci_low"] = interval.low;
  state.counters["ci_high"] = interval.high;
}

// Its class has moved between the library's releases.
using Entry = decltype(benchmark::RegisterBenchmark("", version));

void in_milliseconds(Entry entry) { entry->UseManualTime()->Unit(benchmark::kMillisecond); }

void by_plan_size(Entry entry) {
  in_milliseconds(entry);
  entry->Arg(25'000)->Arg(50'000)->Arg(100'000)->Iterations(3)->Complexity(benchmark::oN);
}

void in_pairs(Entry entry) {
  entry->UseManualTime()->Unit(benchmark::kMicrosecond)->Iterations(20);
}

BENCHMARK(version)->Apply(in_milliseconds);
BENCHMARK_CAPTURE(plan, table, "table")->Apply(by_plan_size);
BENCHMARK_CAPTURE(plan, json, "json")->Apply(by_plan_size);
BENCHMARK_CAPTURE(plan, csv, "csv")->Apply(by_plan_size);
BENCHMARK(supervise)->Apply(in_milliseconds)->Iterations(1);
BENCHMARK(compare)->Apply(in_milliseconds)->Arg(20)->Arg(kMostSamples)->Iterations(3);
BENCHMARK_CAPTURE(agreement, memcpy_warm,
                  "workload: memcpy, measure: {cache: warm}, params: {bytes: 256KiB, threads: 1}")
    ->Apply(in_pairs);
BENCHMARK_CAPTURE(agreement, memcpy_cold, "workload: memcpy, params: {bytes: 16MiB, threads: 1}")
    ->Apply(in_pairs);
BENCHMARK_CAPTURE(agreement, rnn_relu,
                  "workload: rnn_relu, measure: {cache: warm}, params: {threads: 1}")
    ->Apply(in_pairs);
BENCHMARK_CAPTURE(agreement, cache_lookup, "workload: cache_lookup, params: {threads: 1}")
    ->Apply(in_pairs);

}  // namespace
}  // namespace gpubench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  try {
    benchmark::RunSpecifiedBenchmarks();
  } catch (const std::exception& error) {
    std::cerr << "selfbench: " << error.what() << '\n';
    return 1;
  }
}

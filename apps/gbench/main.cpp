// Runs a suite as a Google Benchmark program, in one process, with that library's flags.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <iostream>

#include "backends/backends.h"
#include "core/stopwatch.h"
#include "kernels/builtin.h"
#include "measure/take_round.h"
#include "output/console.h"
#include "results/warnings.h"
#include "results/withholding.h"
#include "run/context.h"
#include "run/planning.h"

namespace gpubench {
namespace {

constexpr const char* kUsage =
    "usage: gbench SUITE [--device=LIST] [--set=KEY=VALUE]... [--clock=gpubench|library]\n"
    "              [Google Benchmark's flags]\n";

// Who holds the stopwatch: one of our timers, or the library around a launch and a wait.
enum class Clock : std::uint8_t { gpubench, library };

struct Arguments {
  PlanRequest plan;
  Clock clock = Clock::gpubench;
};

Arguments parse_arguments(std::span<char*> words) {
  Arguments arguments;
  for (const std::string word : words) {
    const std::string value = word.substr(word.find('=') + 1);
    if (word.starts_with("--device=")) {
      arguments.plan.device = value;
    } else if (word.starts_with("--set=")) {
      arguments.plan.overrides.push_back({value, word});
    } else if (word.starts_with("--clock=")) {
      arguments.clock = static_cast<Clock>(choose(value, names("gpubench", "library"), "clock"));
    } else if (word.starts_with('-') || !arguments.plan.suite.empty()) {
      throw InputError(in_quotes(word) + " was not expected; see --help");
    } else {
      arguments.plan.suite = word;
    }
  }
  if (arguments.plan.suite.empty()) throw InputError("no suite was given; see --help");
  return arguments;
}

class Runner {
 public:
  Runner(const Plan& plan, Clock clock) : plan_(plan), clock_(clock) {}

  void run(benchmark::State& state, const Case& item) {
    if (item.reason) {
      state.SkipWithError(item.reason->message.c_str());
      if (item.required || item.status == Status::failed) note(ExitStatus::could_not_tell);
      return;
    }
    if (item.recipe && clock_ == Clock::library) {
      give_up(state,
              "--clock=library cannot change a kernel's inputs between launches, so its time could "
              "not be verified",
              false);
      return;
    }
    try {
      prepare(item);
      trial_->poison_outputs();
      const Round round =
          clock_ == Clock::library ? time_with_library(state, item) : time_with_timer(state, item);
      trial_->check_outputs();
      if (varied_ != nullptr) check_a_sample(*varied_, *sampler_, true);
      merge_warnings(warnings_, trial_->warnings());
      if (const auto reason = reason_to_withhold(item, plan_.devices[item.device], context_,
                                                 {&round, 1}, warnings_)) {
        give_up(state, reason->message, is_defect(reason->code));
        return;
      }
      describe(state, item);
      measured_ = true;
    } catch (const CaseFailure& failure) {
      give_up(state, failure.what(), is_defect(failure.kind()));
    } catch (const std::runtime_error& timing_problem) {
      give_up(state, timing_problem.what(), false);
    }
  }

  [[nodiscard]] ExitStatus status() const {
    return measured_ ? status_ : std::max(status_, ExitStatus::could_not_tell);
  }

 private:
  // The library calls a benchmark many times over, so the latest case stays prepared.
  void prepare(const Case& item) {
    if (prepared_ == &item) return;
    sampler_.reset();
    trial_.reset();
    if (prepared_ == nullptr || prepared_->device != item.device) {
      session_.reset();
      session_ = std::make_unique<DeviceSession>(open_device(plan_.devices[item.device]));
    }
    prepared_ = &item;
    session_->make_room(item.memory_bytes);
    const Workload& workload = find_workload(builtin_workloads(), item.workload);
    defined_ = item.recipe ? workload.define(*item.recipe) : nullptr;
    settings_ = item.measure;
    warnings_.clear();
    if (defined_) audit(item);
    trial_ = (defined_ ? *defined_ : workload)
                 .prepare(item.params, session_->device(), session_->stream());
    varied_ = dynamic_cast<VariedTrial*>(trial_.get());
    trial_->verify();
  }

  // A user's kernel first goes through a round of `gpubench run`, with all of a run's checks.
  void audit(const Case& item) {
    RoundRequest request = request_for(item);
    request.settings.rounds = 1;
    RoundReport report = measure_case(*session_, *defined_, request);
    settings_.launches_per_sample = report.round.method.launches_per_sample;
    warnings_ = std::move(report.warnings);
  }

  Round time_with_timer(benchmark::State& state, const Case& item) {
    if (varied_ != nullptr) varied_->renew_inputs(renewal_for(settings_, warnings_));
    if (!sampler_) sampler_ = std::make_unique<Sampler>(*session_, *trial_, item.traits, settings_);
    const int launches = sampler_->method().launches_per_sample;
    Round round{.method = sampler_->method(), .calibration = sampler_->calibration()};
    while (state.KeepRunningBatch(launches)) {
      state.SetIterationTime(round.samples.emplace_back(sampler_->take(1).seconds.front()) *
                             launches);
    }
    return round;
  }

  Round time_with_library(benchmark::State& state, const Case& item) {
    Evictor* const evictor =
        item.measure.cache == CacheState::cold ? &session_->evictor() : nullptr;
    trial_->reset();
    const Stopwatch clock;
    double paused = 0;
    while (state.KeepRunning()) {
      if (evictor != nullptr) {
        state.PauseTiming();
        const Stopwatch pause;
        evictor->evict();
        session_->stream().synchronize();
        paused += pause.seconds();
        state.ResumeTiming();
      }
      trial_->launch();
      session_->stream().synchronize();
    }
    return {.samples = {(clock.seconds() - paused) / static_cast<double>(state.iterations())}};
  }

  static void describe(benchmark::State& state, const Case& item) {
    const auto rate = [](double amount) {
      return benchmark::Counter(amount, benchmark::Counter::kIsIterationInvariantRate);
    };
    state.counters["bytes_per_second"] = rate(item.work.counted_bytes());
    if (item.work.flop_count > 0) state.counters["flop_per_second"] = rate(item.work.flop_count);
    std::string label = "bytes are " + std::string(name_of(item.work.convention));
    if (item.is_unverified()) label += "; unverified";
    for (const Substitution& change : item.substitutions) {
      label += "; " + change.used + " in place of " + change.requested;
    }
    state.SetLabel(label);
  }

  void give_up(benchmark::State& state, const std::string& why, bool defect) {
    state.SkipWithError(why.c_str());
    note(defect ? ExitStatus::case_failed : ExitStatus::could_not_tell);
    prepared_ = nullptr;
  }

  void note(ExitStatus status) { status_ = std::max(status_, status); }

  const Plan& plan_;
  Clock clock_;
  Context context_ = read_context("");
  std::unique_ptr<DeviceSession> session_;
  std::shared_ptr<const Workload> defined_;
  std::unique_ptr<Trial> trial_;
  VariedTrial* varied_ = nullptr;  // The same, for a user's kernel.
  MeasureSettings settings_;
  std::vector<Note> warnings_;
  std::unique_ptr<Sampler> sampler_;
  const Case* prepared_ = nullptr;
  bool measured_ = false;
  ExitStatus status_ = ExitStatus::passed;
};

ExitStatus run_suite(const Arguments& arguments, Console& console) {
  constexpr int kColdSamples = 50;
  const Plan plan = plan_suite(arguments.plan, builtin_workloads(), list_devices, console).plan;
  Runner runner(plan, arguments.clock);
  for (const Case& item : plan.cases) {
    const std::string name = plan.devices[item.device].id + "/" + item.id;
    auto* entry = benchmark::RegisterBenchmark(
        name.c_str(), [&runner, &item](benchmark::State& state) { runner.run(state, item); });
    entry->Unit(benchmark::kMicrosecond);
    arguments.clock == Clock::library ? entry->UseRealTime() : entry->UseManualTime();
    // The library counts only timed time, so it would spend hours evicting around short work.
    if (item.measure.cache == CacheState::cold) {
      entry->Iterations(item.measure.samples.value_or(kColdSamples));
    }
  }
  for (const DeviceInfo& device : plan.devices) benchmark::AddCustomContext(device.id, device.name);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return runner.status();
}

void print_help() { std::cout << kUsage << std::flush; }

}  // namespace
}  // namespace gpubench

int main(int argc, char** argv) {
  using gpubench::ExitStatus;
  benchmark::Initialize(&argc, argv, gpubench::print_help);
  gpubench::Console console;
  try {
    const std::span words(argv, static_cast<std::size_t>(argc));
    return static_cast<int>(run_suite(gpubench::parse_arguments(words.subspan(1)), console));
  } catch (const gpubench::InputError& error) {
    console.error(error.what());
    return static_cast<int>(ExitStatus::bad_input);
  } catch (const std::exception& error) {
    console.error(error.what());
    return static_cast<int>(ExitStatus::could_not_tell);
  }
}

#include "run/supervisor.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/units.h"
#include "results/speedups.h"
#include "run/crew.h"
#include "run/forecast.h"
#include "run/interruption.h"
#include "run/lock_step.h"
#include "run/precompile.h"
#include "run/soaking.h"

namespace gpubench {
namespace {

class OutOfTime : public std::exception {};

// A case that may have hung, and whose time-out the time limit cannot wait for.
class Stalled : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Those that failed before a resumption too, so that the order stays as it was.
bool has_place_in_queue(const Case& item) {
  const bool declined = item.reason && item.reason->code == Failure::declined;
  return (item.status != Status::skipped || declined) && !item.same_as;
}

class Supervisor final : public Crew::Schedule {
 public:
  Supervisor(RunState& state, const RunOptions& options, Journal& journal, Observer& observer)
      : state_(state),
        plan_(state.results().plan),
        options_(options),
        journal_(journal),
        observer_(observer),
        forecast_(plan_.cases.size()),
        cases_on_(plan_.devices.size()),
        has_worked_(plan_.devices.size()),
        crew_(plan_, options.old_part, *this) {
    for (const CaseGroup& pair : options.old_part.pairs) state.share_need_for_new_values(pair);
    for (std::size_t index = 0; index < plan_.cases.size(); ++index) {
      const Case& item = plan_.cases[index];
      if (has_place_in_queue(item)) cases_on_[item.device].push_back(index);
      forecast_.update(index, state.rounds_left(index));
      most_rounds_ = std::max(most_rounds_, state.rounds_left(index) + state.rounds_done(index));
      finished_ += state.rounds_done(index);
      if (state.rounds_done(index) > 0) has_worked_[item.device] = true;
    }
    queues_.resize(1 + plan_.devices.size());
    queues_.front() = concurrent_groups(plan_);
    std::vector<CaseGroup> compared = lock_step_groups(plan_);
    std::ranges::copy(options.old_part.pairs, std::back_inserter(compared));
    for (CaseGroup& group : join_groups(plan_, compared, [](const Case& item) {
           return has_place_in_queue(item) && !item.concurrent;
         })) {
      queues_[1 + plan_.cases[group.front()].device].push_back(std::move(group));
    }
  }

  // Says why, if it had to leave rounds undone.
  std::optional<Note> run() {
    try {
      compile_sources();
      if (const std::optional<double> seconds = state_.results().context.soak_seconds) {
        run_after_soaks(*seconds);
      }
      for (round_ = 0; forecast_.rounds_left() > 0; ++round_) {
        for (const CaseQueue& queue : queues_) run_round(queue);
      }
    } catch (const Interrupted&) {
      return interruption_note();
    } catch (const OutOfTime&) {
      return out_of_time_note();
    }
    return gave_up_rounds_ ? std::optional(out_of_time_note()) : std::nullopt;
  }

  std::optional<RoundRequest> request_if_due(std::size_t index, std::size_t at_once,
                                             bool needs_worker) override {
    if (forecast_.rounds_left(index) == 0 || state_.rounds_done(index) > round_)
      return std::nullopt;
    if (!has_time_for(index, needs_worker)) {
      gave_up_rounds_ = true;
      forecast_.update(index, 0);
      return std::nullopt;
    }
    const Case& item = plan_.cases[index];
    current_ =
        fmt::format("round {}: {} {}", round_ + 1,
                    at_once > 1 ? counted(at_once, "GPU") : plan_.devices[item.device].id, item.id);
    usual_silence_ = std::max(1.0, forecast_.cost_of(index).value_or(Cost{}).whole);
    RoundRequest request = state_.next_request(index);
    if (!options_.old_part.has(item.device)) request.mismatch_folder = options_.mismatch_folder;
    if (options_.time_limit)
      request.allowance.seconds = fair_share() * static_cast<double>(at_once);
    return request;
  }

  // Opening runs a kernel, so it is also the probe after a failure.
  std::unique_ptr<Worker> start_worker(std::size_t device, WorkerKind kind) override {
    const Stopwatch clock;
    const double usual_silence = std::exchange(usual_silence_, options_.driver_timeout);
    auto worker = std::make_unique<Worker>(
        [this](double silence) { while_waiting(silence); },
        options_.old_part.has(device) ? options_.old_part.program : "", kind);
    worker->open(plan_.devices[device], options_.driver_timeout);
    has_worked_[device] = true;
    worker_start_ = clock.seconds();
    usual_silence_ = usual_silence;
    return worker;
  }

  // These failures stay out of the journal, so that --resume tries the device again.
  void abandon(std::size_t device, const std::string& cause) override {
    const Note reason = has_worked_[device]
                            ? Note{Failure::device_lost, "device lost: " + cause}
                            : Note{Failure::device_unusable, "the device is unusable: " + cause};
    observer_.notice(side_of(device) + plan_.devices[device].id + ": " + reason.message);
    for (const std::size_t index : cases_on_[device]) {
      if (state_.rounds_left(index) > 0) state_.fail(index, reason);
      forecast_.update(index, 0);
    }
  }

  void record(RoundJob& job) override {
    ++finished_;
    if (!job.report) {
      record_failure(job);
      return;
    }
    const std::size_t index = job.index;
    RoundReport& report = *job.report;
    const Round& round = report.round;
    const double one_sample = round.samples.back() * round.method.launches_per_sample;
    const Cost cost{.whole = job.seconds,
                    .least = job.seconds - job.seconds_in_turns - round.wall_seconds + one_sample};
    journal_.add(index, report);
    state_.record(index, std::move(report));
    forecast_.update(index, state_.rounds_left(index), cost);
    announce_failure(plan_.cases[index]);
  }

 private:
  [[nodiscard]] const char* side_of(std::size_t device) const {
    return options_.old_part.has(device) ? "the old side's " : "";
  }

  [[nodiscard]] bool is_open(const CaseGroup& group) const {
    return std::ranges::any_of(group,
                               [&](std::size_t index) { return forecast_.rounds_left(index) > 0; });
  }

  // Under a time limit, half of the time is kept for measuring what has been compiled.
  void compile_sources() {
    const double reserve = seconds_left(options_) / 2;
    for (const bool is_old : {false, true}) {
      std::vector<CaseToCompile> cases;
      for (std::size_t index = 0; index < plan_.cases.size(); ++index) {
        const Case& item = plan_.cases[index];
        if (state_.rounds_left(index) > 0 && state_.rounds_done(index) == 0 &&
            options_.old_part.has(item.device) == is_old)
          cases.push_back({&item, &plan_.devices[item.device]});
      }
      precompile(cases, is_old ? options_.old_part.program : "", [&](const std::string& current) {
        current_ = current;
        while_waiting(0);
        return seconds_left(options_) >= reserve;
      });
    }
  }

  // All the rounds of a device follow its soak, since it would cool while others had their turn.
  void run_after_soaks(double seconds) {
    Soaking soaking(state_, journal_, *this,
                    [this](std::size_t device, const Note& reason) { condemn(device, reason); });
    std::set<std::size_t> soaked;
    const auto is_due = [&](const CaseGroup& group) { return is_open(group); };
    for (std::size_t place = 0; place < queues_.size(); ++place) {
      const CaseQueue& queue = queues_[place];
      std::vector<std::size_t> cold;
      for (std::size_t device = 0; device < plan_.devices.size(); ++device) {
        const bool is_its_turn =
            place == 1 + device ||
            (place == 0 && plan_.devices[device].is_gpu && std::ranges::any_of(queue, is_due));
        if (is_its_turn && (soaking.is_owed(device) || is_open(cases_on_[device])) &&
            soaked.insert(device).second)
          cold.push_back(device);
      }
      current_ = "soaking for " + format_duration(seconds);
      usual_silence_ = 1;
      soaking.soak(cold, seconds);
      for (round_ = 0; std::ranges::any_of(queue, is_due); ++round_) run_round(queue);
    }
    current_ = "reading error counts";
    soaking.count_errors_again();
  }

  // Other GPUs' cases that use it fail too, even if they have finished.
  void condemn(std::size_t device, const Note& reason) {
    const DeviceInfo& bad = plan_.devices[device];
    observer_.notice(bad.id + ": " + reason.message);
    for (std::size_t index = 0; index < plan_.cases.size(); ++index) {
      const Case& item = plan_.cases[index];
      const bool uses_it = plan_.devices[item.device].backend == bad.backend &&
                           std::ranges::count(item.other_gpus, bad.index) != 0;
      if (!item.to_be_measured() || (item.device != device && !uses_it)) continue;
      const Note own{reason.code, (uses_it ? "it uses " + bad.id + ", and " : "") + reason.message};
      if (is_defect(reason.code)) journal_.add(index, own);
      state_.fail(index, own);
      forecast_.update(index, 0);
    }
  }

  void run_round(const CaseQueue& queue) {
    crew_.run_round(queue, round_, (std::uint64_t{state_.results().context.seed} << 32U) + round_);
    for (const CaseGroup& pair : options_.old_part.pairs) {
      const auto rounds_left = [&] {
        return state_.rounds_left(pair.front()) + state_.rounds_left(pair.back());
      };
      const std::size_t before = rounds_left();
      state_.share_need_for_new_values(pair);
      if (rounds_left() == before) continue;
      for (const std::size_t index : pair) forecast_.update(index, state_.rounds_left(index));
    }
  }

  void record_failure(const RoundJob& job) {
    try {
      std::rethrow_exception(job.failure);
    } catch (const CaseFailure& failure) {
      const Note reason{failure.kind(), failure.what()};
      journal_.add(job.index, reason);
      fail(job.index, reason);
    } catch (const Stalled& stall) {
      fail(job.index,
           {kTimeLimitCode, stall.what()});  // Not for the journal: more time may cure it.
    }
  }

  void fail(std::size_t index, const Note& reason) {
    state_.fail(index, reason);
    announce_failure(plan_.cases[index]);
    forecast_.update(index, 0);
  }

  void announce_failure(const Case& item) {
    if (!item.reason) return;
    observer_.notice(fmt::format("{}{} {}: {}", side_of(item.device), item.id, name_of(item.status),
                                 item.reason->message));
  }

  // A first round is always tried. Another is not, if it would probably be cut off.
  [[nodiscard]] bool has_time_for(std::size_t index, bool needs_worker) const {
    constexpr double kMargin = 1.25;
    const std::optional<Cost> cost = forecast_.cost_of(index);
    return !cost ||
           kMargin * (cost->least + (needs_worker ? worker_start_ : 0)) < seconds_left(options_);
  }

  // An equal part of the time that set-up leaves. What a case leaves unused goes to the later ones.
  [[nodiscard]] double fair_share() const {
    constexpr double kUsable = 0.85;
    const auto workers = static_cast<double>((most_rounds_ - std::min(most_rounds_, round_ + 1)) *
                                             plan_.devices.size());
    const double spare = (kUsable * seconds_left(options_)) -
                         forecast_.rest().value_or(Cost{}).least - (workers * worker_start_);
    return std::max(0.0, spare / static_cast<double>(forecast_.rounds_left()));
  }

  void while_waiting(double silence) {
    throw_if_interrupted();
    // Treat the worker as hung once it has been silent for half of the time that was left.
    if (silence > std::max(usual_silence_, seconds_left(options_))) {
      throw Stalled(fmt::format(
          "it made no progress for {}, and --time-limit cannot wait to see whether it hung",
          format_seconds(silence)));
    }
    if (seconds_left(options_) <= 0) throw OutOfTime();
    const std::optional<Cost> rest = forecast_.rest();
    observer_.progress(
        {.done = finished_,
         .total = finished_ + forecast_.rounds_left(),
         .seconds_left =
             rest ? std::optional(std::min(rest->whole, seconds_left(options_))) : std::nullopt,
         .current = current_});
  }

  RunState& state_;
  const Plan& plan_;
  const RunOptions& options_;
  Journal& journal_;
  Observer& observer_;
  Forecast forecast_;
  std::vector<std::vector<std::size_t>> cases_on_;
  std::vector<CaseQueue> queues_;
  std::vector<bool> has_worked_;
  std::size_t most_rounds_ = 0;
  std::size_t round_ = 0;
  std::size_t finished_ = 0;
  double worker_start_ = 0;
  double usual_silence_ = 0;
  bool gave_up_rounds_ = false;
  std::string current_;
  Crew crew_;
};

}  // namespace

double seconds_left(const RunOptions& options) {
  return options.time_limit ? *options.time_limit - options.since_start.seconds()
                            : Allowance().seconds;
}

Results run_plan(Results planned, const Machine& machine, const RunOptions& options,
                 Journal& journal, Observer& observer) {
  const DeviceLocks locks(planned, machine, std::min(options.lock_timeout, seconds_left(options)),
                          observer);
  RunState state(std::move(planned));
  options.resume ? journal.resume(state) : journal.start(state.results());
  std::optional<Note> cut = Supervisor(state, options, journal, observer).run();
  while (!cut && options.extra_rounds) {
    const ExtraRounds extra = options.extra_rounds(RunState(state).close(cut));
    if (extra.empty()) break;
    journal.add(extra);
    state.extend(extra);
    cut = Supervisor(state, options, journal, observer).run();
  }
  return std::move(state).close(cut);
}

}  // namespace gpubench

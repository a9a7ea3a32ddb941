#include "run/run_state.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/consequences.h"
#include "results/warnings.h"
#include "results/withholding.h"

namespace gpubench {
namespace {

// Every sample is kept, so a large suite takes fewer in each round.
std::size_t affordable_samples(const Plan& plan) {
  constexpr std::size_t kInAll = 8'000'000;
  constexpr std::size_t kLeast = 30;
  std::size_t rounds = 1;
  for (const Case& item : plan.cases) rounds += item.to_be_measured() ? item.measure.rounds : 0;
  return std::clamp(kInAll / rounds, kLeast, Allowance().samples);
}

// Separate runs each choose a timer and a stream blocker, and times that were taken differently are
// never mixed.
void keep_usual_method(Case& item, std::vector<Round>& rounds) {
  const auto alike = [&](const Round& round) {
    return std::ranges::count_if(
        rounds, [&](const Round& other) { return round.method.times_as(other.method); });
  };
  const Method usual = std::ranges::max_element(rounds, {}, alike)->method;
  std::erase_if(rounds, [&](const Round& round) { return !usual.times_as(round.method); });
  item.measure.timer = usual.timer;
}

// Gives each case that shares a measurement the status and warnings of the one that was measured.
void copy_status_to_duplicates(std::vector<Case>& cases) {
  for (Case& item : cases) {
    if (!item.same_as) continue;
    const Case& original = cases[*item.same_as];
    item.status = original.status;
    item.reason = original.reason;
    item.params = original.params;
    item.measure = original.measure;
    merge_warnings(item.warnings, original.warnings);
  }
}

}  // namespace

RunState::RunState(Results planned)
    : results_(std::move(planned)), samples_per_round_(affordable_samples(results_.plan)) {
  results_.measurements.resize(results_.plan.cases.size());
}

RunState RunState::from_first_round(Results first) {
  for (Case& item : first.plan.cases) {
    if (item.status == Status::skipped && item.reason && item.reason->code == kTimeLimitCode) {
      item.status = Status::ok;
      item.reason.reset();
    }
  }
  RunState state(std::move(first));
  state.of_separate_runs_ = true;
  return state;
}

void RunState::continue_from(const std::string& date, std::uint32_t seed) {
  results_.context.date = date;
  results_.context.seed = seed;
}

std::size_t RunState::rounds_done(std::size_t index) const {
  return results_.measurements.at(index).rounds.size();
}

std::size_t RunState::rounds_left(std::size_t index) const {
  const Case& item = results_.plan.cases.at(index);
  return item.to_be_measured() ? item.measure.rounds - rounds_done(index) : 0;
}

RoundRequest RunState::next_request(std::size_t index) const {
  const std::vector<Round>& rounds = results_.measurements[index].rounds;
  RoundRequest request = request_for(results_.plan.cases[index]);
  if (!rounds.empty()) request.surest_blocker = rounds.front().method.gate;
  request.allowance.samples = samples_per_round_;
  request.round = static_cast<int>(rounds.size());
  request.needs_new_values = need_new_values_.contains(index);
  request.verify_before = rounds.empty();
  request.verify_after = rounds.empty() || rounds_left(index) == 1;
  return request;
}

void RunState::extend(const ExtraRounds& rounds) {
  for (const auto& [index, count] : rounds) {
    int& planned = results_.plan.cases.at(index).measure.rounds;
    planned = std::max(planned, count);
  }
}

void RunState::record(std::size_t index, RoundReport report) {
  Case& item = results_.plan.cases[index];
  if (std::optional<Note> reason = reason_to_withhold(
          item, results_.device_of(item), results_.context, {&report.round, 1}, report.warnings)) {
    fail(index, *std::move(reason));
    return;
  }
  Measurement& measurement = results_.measurements[index];
  const Method method = report.round.method;
  if (measurement.rounds.empty()) {
    measurement.counters = std::move(report.counters);
    measurement.launch_hash = std::move(report.launch_hash);
    measurement.compiler = std::move(report.compiler);
    measurement.python = std::move(report.python);
  } else if (!method.times_as(measurement.rounds.front().method)) {
    measurement.rounds.clear();  // Times that were taken differently are never mixed.
  }
  if (item.recipe && had_new_values(report)) require_new_values(index);
  if (rounds_left(index) == 0) return;  // A journal may repeat a line.
  item.params.update(report.chosen);
  item.measure.timer = method.timer;
  item.measure.launches_per_sample = method.launches_per_sample;
  merge_warnings(item.warnings, report.warnings);
  report.round.samples.shrink_to_fit();
  measurement.rounds.push_back(std::move(report.round));
}

const Soak& RunState::record(Soak soak) {
  const auto earlier = std::ranges::find(results_.soaks, soak.device, &Soak::device);
  if (earlier == results_.soaks.end()) return results_.soaks.emplace_back(std::move(soak));
  for (const auto& [name, count] : earlier->errors_before) soak.errors_before[name] = count;
  return *earlier = std::move(soak);
}

const Soak* RunState::soak_of(std::size_t device) const {
  const auto found =
      std::ranges::find(results_.soaks, results_.plan.devices[device].id, &Soak::device);
  return found != results_.soaks.end() ? &*found : nullptr;
}

void RunState::share_need_for_new_values(std::span<const std::size_t> partners) {
  if (std::ranges::none_of(partners, [&](auto index) { return need_new_values_.contains(index); }))
    return;
  for (const std::size_t index : partners) require_new_values(index);
}

void RunState::require_new_values(std::size_t index) {
  if (need_new_values_.insert(index).second) results_.measurements[index].rounds.clear();
}

void RunState::merge(std::size_t index, const Case& theirs, const Measurement& more) {
  if (theirs.status != Status::ok) {
    const Note reason = theirs.reason.value_or(Note{});
    if (theirs.status == Status::failed || reason.code == Failure::declined) fail(index, reason);
    return;
  }
  Case& item = results_.plan.cases[index];
  Measurement& measurement = results_.measurements[index];
  // Each run searched for itself, so a launch shape is known only if they all agree.
  for (const auto& [name, value] : theirs.params) {
    const Value* before = item.params.find(name);
    if (before != nullptr && *before != value) {
      item.params.set(name, measurement.rounds.empty() ? value : Value(kAuto));
    }
  }
  measurement.counters = more.counters;
  measurement.launch_hash = more.launch_hash;
  measurement.compiler = more.compiler;
  measurement.python = more.python;
  measurement.rounds.insert(measurement.rounds.end(), more.rounds.begin(), more.rounds.end());
  merge_warnings(item.warnings, theirs.warnings);
}

void RunState::fail(std::size_t index, Note reason) {
  Case& item = results_.plan.cases[index];
  item.status =
      consequence_of(reason.code).severity == Severity::skip ? Status::skipped : Status::failed;
  item.reason = std::move(reason);
  item.warnings.clear();
  results_.measurements[index] = {};
}

Results RunState::close(const std::optional<Note>& cut) && {
  results_.complete = true;
  std::vector<Case>& cases = results_.plan.cases;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    if (cases[index].to_be_measured()) close_case(index, cut);
  }
  copy_status_to_duplicates(cases);
  return std::move(results_);
}

void RunState::close_case(std::size_t index, const std::optional<Note>& cut) {
  Case& item = results_.plan.cases[index];
  std::vector<Round>& rounds = results_.measurements[index].rounds;
  if (rounds.empty()) {
    const Note cause = cut && !of_separate_runs_ ? *cut : out_of_time_note();
    results_.complete = false;
    item.status = Status::skipped;
    item.reason = {cause.code, "not measured, since " + cause.message};
    item.warnings.clear();
    return;
  }
  if (of_separate_runs_) keep_usual_method(item, rounds);
  if (cut && rounds_left(index) > 0) {
    // Fewer rounds are how a time limit is meant to be kept.
    if (cut->code != kTimeLimitCode) results_.complete = false;
    item.warnings.push_back(
        {cut->code, fmt::format("only {} of {} rounds were run, since {}", rounds.size(),
                                item.measure.rounds, cut->message)});
  }
  if (!of_separate_runs_) add_warnings(index);
}

void RunState::add_warnings(std::size_t index) {
  Case& item = results_.plan.cases[index];
  const std::vector<Round>& rounds = results_.measurements[index].rounds;
  if (std::ranges::count(rounds, StopReason::time_limit, &Round::stop) != 0) {
    merge_warnings(item.warnings,
                   {{kTimeLimitCode, "warm-up or sampling was cut short to keep --time-limit"}});
  }
  merge_warnings(item.warnings, sampling_warnings(item, rounds));
  merge_warnings(item.warnings, machine_warnings(results_.context, results_.device_of(item),
                                                 item.traits.reaches_host, rounds));
  // For the warnings of the plan and of the whole, since each round has been asked about.
  if (std::optional<Note> reason =
          reason_to_withhold(item, results_.device_of(item), results_.context, {}, item.warnings)) {
    fail(index, *std::move(reason));
  }
}

}  // namespace gpubench

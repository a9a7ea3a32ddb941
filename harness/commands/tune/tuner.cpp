#include "commands/tune/tuner.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "commands/tune/worker_runner.h"
#include "run/interruption.h"

namespace gpubench::tune {
namespace {

std::vector<CandidateResult> race_with_one_timer(WorkerRunner& runner, std::size_t candidates,
                                                 const MeasureSettings& settings,
                                                 std::uint64_t seed) {
  // Each change is to a later timer, and the host's is the last.
  while (true) {
    try {
      return race(runner, candidates, settings, seed);
    } catch (const TimerChanged&) {
      continue;
    }
  }
}

class Tuner {
 public:
  Tuner(const PlannedSuite& planned, const Context& context, const RunOptions& options,
        Observer& observer)
      : planned_(planned), context_(context), options_(options), observer_(observer) {}

  TunedCase tune(const Case& item, Progress progress) {
    TunedCase tuned{.item = item, .candidates = candidates_of(benchmark_of(item))};
    tuned.results.resize(tuned.candidates.size());
    std::vector<Case> admitted;
    std::vector<std::size_t> places;
    for (std::size_t place = 0; place < tuned.candidates.size(); ++place) {
      if (std::optional<Case> candidate =
              admit(item, tuned.candidates[place], tuned.results[place])) {
        admitted.push_back(*std::move(candidate));
        places.push_back(place);
      }
    }
    if (admitted.empty()) return tuned;
    const MeasureSettings settings = admitted.front().measure;
    WorkerRunner runner(std::move(admitted), device_of(item), context_, options_.driver_timeout,
                        std::move(progress), observer_);
    const std::vector<CandidateResult> results =
        race_with_one_timer(runner, places.size(), settings, context_.seed);
    for (std::size_t candidate = 0; candidate < places.size(); ++candidate) {
      tuned.results[places[candidate]] = results[candidate];
      if (results[candidate].status != CandidateStatus::winner) continue;
      tuned.winner = places[candidate];
      tuned.item = runner.candidate(candidate);
    }
    return tuned;
  }

  // The key is the planned case's, since that is what `run --tuned` looks up.
  [[nodiscard]] Entry entry_of(const Case& planned, const TunedCase& tuned,
                               std::size_t winner) const {
    Entry entry = entry_for(benchmark_of(planned), planned, device_of(planned), context_.build);
    entry.choice = tuned.candidates[winner];
    for (std::size_t place = 0; place < tuned.candidates.size(); ++place) {
      if (tuned.results[place].status == CandidateStatus::tied)
        entry.ties.push_back(tuned.candidates[place]);
    }
    entry.seconds = tuned.results[winner].seconds.value_or(0);
    entry.verified = !tuned.item.is_unverified();
    entry.timer = tuned.item.measure.timer;
    entry.date = context_.date;
    return entry;
  }

 private:
  [[nodiscard]] const Benchmark& benchmark_of(const Case& item) const {
    return planned_.suite.benchmarks[item.entry];
  }
  [[nodiscard]] const DeviceInfo& device_of(const Case& item) const {
    return planned_.plan.devices[item.device];
  }

  std::optional<Case> admit(const Case& item, const Params& values, CandidateResult& result) const
      try {
    Case candidate = with_candidate(benchmark_of(item), item, values, device_of(item));
    if (candidate.status == Status::ok) return candidate;
    result = {.status = candidate.status == Status::failed ? CandidateStatus::failed
                                                           : CandidateStatus::skipped,
              .reason = candidate.reason};
    return std::nullopt;
  } catch (const InputError& error) {
    result = {.status = CandidateStatus::failed, .reason = Note{Failure::bad_launch, error.what()}};
    return std::nullopt;
  }

  const PlannedSuite& planned_;
  const Context& context_;
  const RunOptions& options_;
  Observer& observer_;
};

// Storing rewrites the whole cache. Once that is slow, choices are gathered, so that it takes no
// more than a tenth of the time.
class ChoiceWriter {
 public:
  explicit ChoiceWriter(std::filesystem::path cache) : cache_(std::move(cache)) {}

  void add(Entry entry) {
    constexpr double kTuningPerStoring = 9;
    waiting_.push_back(std::move(entry));
    if (since_stored_.seconds() >= kTuningPerStoring * storing_seconds_) flush();
  }

  void flush() {
    if (waiting_.empty()) return;
    const Stopwatch clock;
    store(cache_, std::exchange(waiting_, {}));
    storing_seconds_ = clock.seconds();
    since_stored_ = {};
  }

 private:
  std::filesystem::path cache_;
  std::vector<Entry> waiting_;
  Stopwatch since_stored_;
  double storing_seconds_ = 0;
};

// As a run would end if these cases had failed so.
Outcome outcome_of(const std::vector<TunedCase>& cases) {
  Results results;
  for (const TunedCase& tuned : cases) {
    Case& item = results.plan.cases.emplace_back(tuned.item);
    item.expectations.clear();
    if (tuned.winner) continue;
    const CandidateResult& worst =
        *std::ranges::min_element(tuned.results, {}, &CandidateResult::status);
    item.status = worst.status == CandidateStatus::failed ? Status::failed : Status::skipped;
    item.reason = worst.reason;
    if (item.reason) item.reason->message.insert(0, "no candidate can win; for one, ");
  }
  return judge(results);
}

// Empty if it can be used.
std::string why_stale(const Entry& stored, const Entry& wanted, bool is_users, bool is_candidate) {
  if (stored.source_hash != wanted.source_hash) {
    return is_users ? "the kernel's code or its description has changed"
                    : "it is from another build of gpubench";
  }
  if (stored.driver != wanted.driver)
    return fmt::format("the driver was {}, and is now {}", stored.driver, wanted.driver);
  return is_candidate ? "" : describe(stored.choice) + " is no longer a candidate";
}

// The cache's entries by Entry::case_key, and a benchmark's candidates by their description.
using EntriesByCase = std::map<std::string, std::vector<const Entry*>>;
using Candidates = std::map<std::string, Params>;

// The one for that source, or else the newest.
const Entry* find_entry(const EntriesByCase& entries, const Entry& wanted) {
  const auto found = entries.find(wanted.case_key());
  if (found == entries.end()) return nullptr;
  for (const Entry* entry : found->second) {
    if (entry->source_hash == wanted.source_hash) return entry;
  }
  return found->second.back();
}

// Gives the warning, if the case stays as it is.
std::optional<Note> apply_choice(Case& item, const Benchmark& benchmark, const DeviceInfo& device,
                                 const EntriesByCase& entries, const Candidates& candidates,
                                 const std::string& build) {
  const Entry wanted = entry_for(benchmark, item, device, build);
  const Entry* stored = find_entry(entries, wanted);
  if (stored == nullptr) {
    return Note{"not_tuned",
                "the tuning cache has no entry for this case on this device, so the first "
                "candidate is used until you run 'gpubench tune' with this cache"};
  }
  const auto choice = candidates.find(describe(stored->choice));
  const std::string why =
      why_stale(*stored, wanted, item.recipe != nullptr, choice != candidates.end());
  if (!why.empty()) {
    return Note{"stale_tuning", fmt::format("the tuning cache's entry is stale, since {}; the "
                                            "first candidate is used until you tune again",
                                            why)};
  }
  item = with_candidate(benchmark, item, choice->second, device);
  item.tuned = true;
  return std::nullopt;
}

}  // namespace

Tuning tune(const PlannedSuite& planned, Context context, const std::filesystem::path& cache,
            const RunOptions& options, Observer& observer) {
  Results wanted{.plan = {.devices = planned.plan.devices}};
  std::ranges::copy_if(planned.plan.cases, std::back_inserter(wanted.plan.cases),
                       [](const Case& item) { return !item.tunable.empty() && !item.same_as; });
  const std::vector<Case>& cases = wanted.plan.cases;
  if (cases.empty())
    throw InputError("there is nothing to tune: no selected benchmark has a 'tune'");
  // The first candidate may be one that a device skips.
  Results busy = wanted;
  for (Case& item : busy.plan.cases) item.status = Status::ok;
  const DeviceLocks locks(busy, planned.machine, options.lock_timeout, observer);

  Tuning tuning{.context = std::move(context), .devices = planned.plan.devices};
  Tuner tuner(planned, tuning.context, options, observer);
  ChoiceWriter writer(cache);
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Interrupted&) {
      tuning.outcome = {interruption().value_or(ExitStatus::interrupted), "interrupted"};
    } catch (const std::runtime_error& error) {
      tuning.outcome = {ExitStatus::could_not_tell, error.what()};
    }
  };
  attempt([&] {
    for (const Case& item : cases) {
      const TunedCase& tuned = tuning.cases.emplace_back(tuner.tune(
          item,
          {.done = tuning.cases.size(), .total = cases.size(), .current = "tuning " + item.id}));
      if (tuned.winner) writer.add(tuner.entry_of(item, tuned, *tuned.winner));
    }
    tuning.outcome = outcome_of(tuning.cases);
  });
  attempt([&] { writer.flush(); });
  return tuning;
}

void apply_choices(PlannedSuite& planned, const std::vector<Entry>& entries,
                   const std::string& build, Observer& observer) {
  EntriesByCase by_case;
  for (const Entry& entry : entries) by_case[entry.case_key()].push_back(&entry);
  std::vector<Candidates> candidates(planned.suite.benchmarks.size());
  std::map<std::string, std::size_t> counts;
  for (Case& item : planned.plan.cases) {
    if (item.tunable.empty()) continue;
    const Benchmark& benchmark = planned.suite.benchmarks[item.entry];
    Candidates& own = candidates[item.entry];
    if (own.empty()) {
      for (const Params& values : candidates_of(benchmark)) own.emplace(describe(values), values);
    }
    const std::optional<Note> warning =
        apply_choice(item, benchmark, planned.plan.devices[item.device], by_case, own, build);
    if (!warning || item.status != Status::ok) continue;
    item.warnings.push_back(*warning);
    ++counts[warning->message];
  }
  for (const auto& [message, count] : counts)
    observer.notice(counted(count, "case") + ": " + message);
}

std::string describe(const Params& values) {
  std::string text;
  for (const auto& [name, value] : values)
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, to_text(value));
  return text;
}

}  // namespace gpubench::tune

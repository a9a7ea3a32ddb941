#include "run/lock_step.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "core/disjoint_sets.h"
#include "core/random.h"
#include "core/statistics.h"

namespace gpubench {
namespace {

constexpr const char* kTooLittleMemory = "there is too little memory for them all at once";

std::optional<Failure> failure_of(const RoundJob& job) try {
  if (job.failure) std::rethrow_exception(job.failure);
  return std::nullopt;
} catch (const CaseFailure& failure) {
  return failure.kind();
} catch (const std::runtime_error&) {
  return std::nullopt;
}

bool ran_out_of_memory(const RoundJob& job) { return failure_of(job) == Failure::out_of_memory; }

// Lets the worker run until it is done, or waits again.
void attend(RoundJob& job) {
  const Stopwatch clock;
  while (!job.is_done() && !job.worker->waiting()) job.poll(kPollMilliseconds);
  job.seconds += clock.seconds();
}

// Every worker takes one turn in each block, in an order of that block's own.
class Blocks {
 public:
  Blocks(std::span<RoundJob> jobs, std::uint64_t seed) : random_(seed) {
    constexpr double kShareOfMaxTime = 0.2;
    for (RoundJob& job : jobs) {
      if (job.is_done()) continue;
      seats_.push_back({.job = &job});
      const MeasureSettings& settings = job.request.settings;
      seconds_ += kShareOfMaxTime * settings.max_time;
      allowance_ = std::min(allowance_, job.request.allowance.seconds);
      if (settings.samples) most_ = std::min<std::size_t>(most_, *settings.samples);
      processor_ = job.worker->waiting().value_or(TurnReport()).processor;
    }
  }

  void run() {
    constexpr std::size_t kFewest = 5;
    // A ratio may be precise long before a rare stall has shown.
    constexpr double kShareForStalls = 0.25;
    const Stopwatch clock;
    for (std::size_t done = 1; seats_.size() > 1; ++done) {
      run_block();
      const double spent = clock.seconds();
      if (done >= most_ || spent >= allowance_ * static_cast<double>(seats_.size()) ||
          (done >= kFewest && spent >= seconds_) ||
          (spent >= kShareForStalls * seconds_ && are_ratios_precise(done))) {
        return;
      }
    }
  }

 private:
  struct Seat {
    RoundJob* job = nullptr;
    std::vector<double> log_times;
  };

  void run_block() {
    std::vector<std::size_t> order(seats_.size());
    std::iota(order.begin(), order.end(), 0);
    random_.shuffle(std::span(order));
    // A lead-in of one length could hide a stall that comes at regular intervals.
    const int lead_in = random_.below(4) == 0 ? 2 : 1;
    for (const std::size_t place : order) {
      RoundJob& job = *seats_[place].job;
      const double before = job.seconds;
      job.worker->release(TurnOrder{.lead_in = lead_in, .processor = processor_});
      attend(job);
      job.seconds_in_turns += job.seconds - before;
      if (const std::optional<TurnReport>& report = job.worker->waiting()) {
        seats_[place].log_times.push_back(std::log(report->seconds));
        processor_ = report->processor;
      }
    }
    std::erase_if(seats_, [](const Seat& seat) { return seat.job->is_done(); });
  }

  [[nodiscard]] bool are_ratios_precise(std::size_t done) const {
    constexpr std::size_t kFewest = 32;
    constexpr std::size_t kBetweenLooks = 8;
    if (done < kFewest || done % kBetweenLooks != 0) return false;
    return std::ranges::all_of(seats_, [&](const Seat& seat) {
      std::vector<double> logs = seat.log_times;
      std::ranges::transform(logs, seats_.front().log_times, logs.begin(), std::minus());
      const std::optional<Interval> interval = median_interval(logs);
      // Twice as wide as a case's own median may be, since this is the noise of two cases.
      return interval && interval->high - interval->low <= 4 * seat.job->request.settings.precision;
    });
  }

  Random random_;
  std::vector<Seat> seats_;  // Those that still take turns.
  double seconds_ = 0;
  double allowance_ = Allowance().seconds;  // For each seat, under a time limit.
  std::size_t most_ = 200;
  int processor_ = 0;
};

std::optional<std::string> take_own_samples(std::span<RoundJob> jobs) {
  for (RoundJob& job : jobs) {
    job.request.in_turns = true;
    job.request.allowance.seconds /= 2;  // The other half is for turns.
    for (const RoundJob& earlier : std::span(jobs.data(), &job)) {
      const std::optional<TurnReport>& ready = earlier.worker->waiting();
      if (ready && earlier.request.params == job.request.params)
        job.request.partners_choice = ready->chosen;
    }
    job.worker->start(job.request);
    attend(job);
    if (may_have_lacked_memory(job)) {
      const char* const obstacle = ran_out_of_memory(job) ? kTooLittleMemory : kFailedInCompany;
      job.failure = nullptr;
      return obstacle;
    }
    if (job.worker->waiting().value_or(TurnReport()).never_idles)
      return "one has threads that keep running between its launches";
  }
  return std::nullopt;
}

}  // namespace

std::vector<CaseGroup> join_groups(const Plan& plan, std::span<const CaseGroup> groups,
                                   const std::function<bool(const Case&)>& is_measured) {
  DisjointSets sets(plan.cases.size());
  const auto leader_of = [&](std::size_t index) {
    return sets.first_of(plan.cases[index].same_as.value_or(index));
  };
  for (const CaseGroup& group : groups) {
    for (const std::size_t index : group) sets.join(leader_of(index), leader_of(group.front()));
  }
  std::map<std::size_t, CaseGroup> by_leader;
  for (std::size_t index = 0; index < plan.cases.size(); ++index) {
    if (is_measured(plan.cases[index])) by_leader[leader_of(index)].push_back(index);
  }
  std::vector<CaseGroup> joined;
  joined.reserve(by_leader.size());
  for (auto& [first, group] : by_leader) joined.push_back(std::move(group));
  return joined;
}

std::optional<std::string> obstacle_to_lock_step(const DeviceInfo& device,
                                                 std::span<const Case* const> cases) {
  constexpr std::size_t kMostWorkers = 32;
  constexpr double kUsable = 0.8;
  if (cases.size() > kMostWorkers) return fmt::format("there are over {} of them", kMostWorkers);
  // A GPU that is full says so, but a host that is full kills a process.
  double bytes = 0;
  for (const Case* item : cases) {
    const bool sweeps = !device.is_gpu && item->measure.cache == CacheState::cold;
    bytes +=
        item->memory_bytes + static_cast<double>(sweeps ? 2 * cache_bytes_to_evict(device) : 0);
  }
  const bool on_host = !device.is_gpu || cases.front()->traits.reaches_host;
  const std::int64_t room = on_host ? device.host_memory_bytes : device.memory_bytes;
  if (room > 0 && bytes > kUsable * static_cast<double>(room)) return kTooLittleMemory;
  return std::nullopt;
}

std::optional<std::string> run_in_lock_step(std::span<RoundJob> jobs, std::uint64_t seed) {
  if (std::optional<std::string> obstacle = take_own_samples(jobs)) return obstacle;
  Random random(seed);
  Blocks(jobs, random.next()).run();
  // Memory that is freed last is handed out first, and some is faster than the rest. In a fixed
  // order, a side could get the same pages in every round.
  random.shuffle(jobs);
  // Not from the seed, since a resumed run repeats rounds that only some of the jobs had finished.
  const std::uint32_t id = std::random_device()();
  for (RoundJob& job : jobs) {
    job.worker->release();
    attend(job);
    if (job.report && job.report->round.turns) job.report->round.turns->id = id;
  }
  // The last checks may need memory of their own.
  if (std::ranges::none_of(jobs, ran_out_of_memory)) return std::nullopt;
  for (RoundJob& job : jobs) {
    job.report.reset();
    if (ran_out_of_memory(job)) job.failure = nullptr;
  }
  return kTooLittleMemory;
}

bool may_have_lacked_memory(const RoundJob& job) {
  const std::optional<KernelRecipe>& recipe = job.request.recipe;
  const std::optional<Failure> failure = failure_of(job);
  return failure == Failure::out_of_memory ||
         (job.worker->is_on_gpu() && job.request.verify_before && recipe &&
          recipe->routine.is_function() &&
          (failure == Failure::fault || failure == Failure::crash));
}

Note whole_turns_note(const std::string& obstacle) {
  return {"whole_turns",
          "it took whole rounds in turn with the cases that it is compared with, "
          "which is noisier than lock step, since " +
              obstacle};
}

}  // namespace gpubench

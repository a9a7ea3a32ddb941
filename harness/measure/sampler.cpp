#include "measure/sampler.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>

#include "core/units.h"

namespace gpubench {

Sampler::Sampler(DeviceSession& session, Trial& trial, const Traits& traits,
                 const MeasureSettings& settings, BlockerKind surest)
    : session_(session),
      trial_(trial),
      varied_(dynamic_cast<VariedTrial*>(&trial)),
      traits_(traits),
      launch_(settings.launch),
      surest_(surest),
      timer_(session.timer(settings.timer)),
      evictor_(settings.cache == CacheState::cold ? &session.evictor() : nullptr),
      method_{.timer = settings.timer} {
  set_batch(settings.launches_per_sample.value_or(1));
  if (!settings.launches_per_sample) choose_batch();
}

Readings Sampler::take(std::size_t count, const std::function<void()>& meanwhile) {
  Readings readings = time_batches(count, meanwhile);
  for (double& seconds : readings.seconds) {
    if (seconds == 0 && method_.timer == TimerKind::cupti)
      throw TimerFault("the cupti timer saw no work on the device");
    if (seconds == 0) {
      throw TimerFault(fmt::format("the {} timer, whose tick is {}, gave a time of zero",
                                   name_of(method_.timer), format_seconds(calibration().tick)));
    }
    seconds /= method_.launches_per_sample;
  }
  for (double& seconds : readings.on_host) seconds /= method_.launches_per_sample;
  return readings;
}

int Sampler::most_launches() const {
  return varied_ != nullptr ? varied_->most_launches_per_sample() : INT_MAX;
}

void Sampler::prepare_sample() {
  varied_ != nullptr ? varied_->prepare_sample(method_.launches_per_sample, launch_)
                     : trial_.reset();
}

void Sampler::set_batch(int launches) {
  method_.launches_per_sample = std::min(launches, most_launches());
  if (launch_ == LaunchMode::graph) {
    const auto batch = [this] { launch_batch(); };
    if (varied_ != nullptr) prepare_sample();
    graph_ = varied_ != nullptr ? varied_->capture(batch) : session_.stream().capture(batch);
    graph_->launch();  // Its first launch may wait for the device too.
    session_.stream().synchronize();
  }
  method_.gate = std::max(surest_, choose_blocker(session_.device().info(), method_.timer,
                                                  traits_.blocks_host, operations()));
}

// Enough launches that the timer's tick and its own cost are each about 1% of a sample, or 0.1% on
// a CPU, where no queue limits them.
void Sampler::choose_batch() {
  constexpr double kCloseEnough = 0.8;
  constexpr std::size_t kTries = 2;
  constexpr std::int64_t kMostOnHost = 100'000;
  const bool queued = session_.device().info().runs_simt;
  const double wanted = std::max(calibration().tick, calibration().empty) * (queued ? 100 : 1000);
  const auto most = static_cast<double>(std::min<std::int64_t>(
      queued ? kMostBlockedOperations / traits_.operations : kMostOnHost, most_launches()));
  while (method_.launches_per_sample < most) {
    const double shortest = std::ranges::min(time_batches(kTries, {}).seconds);
    if (shortest >= kCloseEnough * wanted) return;
    const double growth = wanted / std::max(shortest, calibration().tick);
    set_batch(static_cast<int>(std::min(std::ceil(method_.launches_per_sample * growth), most)));
  }
}

void Sampler::launch_batch() {
  for (int i = 0; i < method_.launches_per_sample; ++i) trial_.launch();
  trial_.finish_launches();
}

std::int64_t Sampler::operations() const {
  return graph_ ? 1 : traits_.operations * method_.launches_per_sample;
}

Readings Sampler::time_batches(std::size_t count, const std::function<void()>& meanwhile) {
  constexpr std::int64_t kOwnOperations = 6;  // The sweep, the blocker, two stamps and two events.
  const auto queue_holds =
      static_cast<std::size_t>(3 * kMostBlockedOperations / (operations() + kOwnOperations));
  const std::size_t most =
      method_.gate == BlockerKind::none ? kTimerSlots : std::min(queue_holds, kTimerSlots);
  const bool is_traced = method_.timer == TimerKind::cupti;
  timer_.timer->ignore_other_streams(traits_.has_background);
  std::optional<ProfilerRange> range;
  const auto before = [&] {
    prepare_sample();
    if (evictor_ != nullptr)
      session_.device().without_persisting_lines(session_.stream(), [this] { evictor_->evict(); });
    // A function's own streams would not wait for that.
    if (is_traced && traits_.foreign) session_.device().synchronize();
    range.emplace(session_.device(), "sample");
  };
  const auto after = [&] {
    range.reset();
    trial_.end_sample();
  };
  return time_burst(
      *timer_.timer, session_.blocker(method_.gate),
      {.count = std::max<std::size_t>(std::min(count, most), 1),
       .before = before,
       .work = [this] { graph_ ? graph_->launch() : launch_batch(); },
       .after = after,
       .meanwhile = meanwhile,
       .times_host = is_traced || (traits_.foreign && method_.timer != TimerKind::host)});
}

}  // namespace gpubench

#include "measure/take_round.h"

#include <algorithm>
#include <utility>

#include "core/stopwatch.h"
#include "measure/audit.h"
#include "measure/sound_sampler.h"

namespace gpubench {
namespace {

// The load is that of sampling, so that a device finds the same neighbours early and late.
void meet_under_load(const Meeting& meet, Sampler& sampler) {
  constexpr double kBurstSeconds = 0.01;
  std::size_t burst = 1;
  meet([&] {
    const Stopwatch clock;
    try {
      sampler.take(burst);
    } catch (const BlockerExpired&) {
      return;  // These times are not kept, and sampling deals with its own.
    } catch (const TimerFault&) {
      return;
    }
    if (clock.seconds() < kBurstSeconds) burst = std::min(2 * burst, kTimerSlots);
  });
}

bool gains_from_repeats(DeviceSession& session, VariedTrial& trial, const Traits& traits,
                        const RoundRequest& request, Variation variation) {
  if (!trial.is_worth_varying(variation)) return false;
  MeasureSettings single = request.settings;
  single.cache = CacheState::warm;
  single.launch = LaunchMode::stream;
  single.launches_per_sample = 1;
  std::vector<Note> met_in_timing;
  return with_sound_sampler(session, trial, traits, single, request.surest_blocker, met_in_timing,
                            [&](Sampler& sampler, const MeasureSettings& /*used*/) {
                              return is_quicker_on_repeats(trial, sampler, variation);
                            });
}

// Calls `before` whenever sampling starts afresh, and `after` with the sampler that took the round.
Round sample_soundly(DeviceSession& session, Trial& trial, const Traits& traits,
                     const RoundRequest& request, const Meeting& meet, std::vector<Note>& warnings,
                     const std::function<void()>& before,
                     const std::function<void(Sampler&)>& after) {
  trial.poison_outputs();
  bool has_met = !request.in_step;
  bool has_parted = !request.in_step;
  return with_sound_sampler(session, trial, traits, request.settings, request.surest_blocker,
                            warnings, [&](Sampler& sampler, const MeasureSettings& settings) {
                              if (before) before();
                              if (!std::exchange(has_met, true)) meet_under_load(meet, sampler);
                              Round round = sample_round(sampler, session, settings,
                                                         request.allowance, warnings);
                              if (!std::exchange(has_parted, true)) meet_under_load(meet, sampler);
                              if (after) after(sampler);
                              return round;
                            });
}

}  // namespace

Round take_round(DeviceSession& session, Trial& trial, const Traits& traits,
                 const RoundRequest& request, const Meeting& meet, std::vector<Note>& warnings) {
  return sample_soundly(session, trial, traits, request, meet, warnings, {}, {});
}

Round take_varied_round(DeviceSession& session, VariedTrial& trial, const Traits& traits,
                        RoundRequest request, const Meeting& meet, std::vector<Note>& warnings) {
  const auto take = [&](bool varies) {
    return sample_soundly(
        session, trial, traits, request, meet, warnings,
        [&] { varies ? trial.vary_at_each_reset() : trial.use_suite_inputs(); },
        [&](Sampler& sampler) {
          after_timing([&] {
            trial.check_outputs();
            check_a_sample(trial, sampler, is_verified_in_full(request));
          });
        });
  };
  const auto gains = [&](Variation variation) {
    return gains_from_repeats(session, trial, traits, request, variation);
  };
  const bool cold = request.settings.cache == CacheState::cold;
  Round round = take(cold);
  request.surest_blocker = std::max(request.surest_blocker, round.method.gate);
  if (request.verify_before && gains(Variation::scale)) {
    throw CaseFailure(Failure::wrong_result,
                      "the kernel is quicker on inputs that it has just had, so it remembers its "
                      "answer; only with random inputs can its whole work be timed");
  }
  if (cold || !(gains(Variation::draw) || gains(Variation::poison))) return round;
  warnings.push_back({"not_batched",
                      "a launch is quicker when it repeats the one before, so each sample is one "
                      "launch, with poisoned outputs and a new draw of any random inputs"});
  request.settings.launches_per_sample = 1;
  request.in_step = false;  // The other workers have gone on.
  return take(true);
}

void after_timing(const std::function<void()>& check) try {
  check();
} catch (const CaseFailure& failure) {
  throw CaseFailure(failure.kind(), fmt::format("after timing, {}", failure.what()));
}

}  // namespace gpubench

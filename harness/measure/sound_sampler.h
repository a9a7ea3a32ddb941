// Falls back from a blocker or a timer that fails while it is in use.
#pragma once

#include <fmt/format.h>

#include <vector>

#include "measure/sampler.h"

namespace gpubench {

// Calls `use(sampler, settings)`, and again with a weaker blocker or timer if one fails.
template <typename Use>
auto with_sound_sampler(DeviceSession& session, Trial& trial, const Traits& traits,
                        MeasureSettings settings, BlockerKind surest_blocker,
                        std::vector<Note>& warnings, const Use& use) {
  while (true) {
    try {
      Sampler sampler(session, trial, traits, settings, surest_blocker);
      return use(sampler, settings);
    } catch (const BlockerExpired& expiry) {
      surest_blocker = BlockerKind::delay;
      warnings.push_back(
          {"gate_timed_out",
           fmt::format("{}; those samples were discarded, and a fixed delay is used as the gate",
                       expiry.what())});
    } catch (const TimerFault& fault) {
      if (settings.timer == TimerKind::host || settings.timer == TimerKind::cupti)
        throw CaseFailure(Failure::bad_timer, fault.what());
      if (settings.timer_forced) {
        throw CaseFailure(Failure::bad_timer,
                          fmt::format("{}; timer 'auto' would change to another", fault.what()));
      }
      settings.timer = settings.timer == TimerKind::event && session.device().info().has_clock()
                           ? TimerKind::globaltimer
                           : TimerKind::host;
      warnings.push_back({"timer_changed", fmt::format("{}, so the {} timer is used", fault.what(),
                                                       name_of(settings.timer))});
    }
  }
}

}  // namespace gpubench

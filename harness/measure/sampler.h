// Takes samples of one trial with one timer.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "measure/device_session.h"
#include "workload/varied_trial.h"

namespace gpubench {

class Sampler {
 public:
  // The trial must have been launched once, since a first launch may wait for the device. Uses no
  // surer blocker than `surest`. This and `take` throw TimerFault and BlockerExpired.
  Sampler(DeviceSession& session, Trial& trial, const Traits& traits,
          const MeasureSettings& settings, BlockerKind surest = BlockerKind::flag);

  // Up to `count` samples, in seconds for one launch: as many as the timer and the queue hold.
  Readings take(std::size_t count, const std::function<void()>& meanwhile = {});

  [[nodiscard]] const Traits& traits() const { return traits_; }
  [[nodiscard]] const Method& method() const { return method_; }
  [[nodiscard]] const Calibration& calibration() const { return timer_.calibration; }
  // The smallest step of a sample.
  [[nodiscard]] double resolution() const {
    return calibration().tick / method_.launches_per_sample;
  }
  [[nodiscard]] std::int64_t evicted_bytes() const {
    return evictor_ == nullptr ? 0 : evictor_->bytes();
  }

 private:
  [[nodiscard]] int most_launches() const;
  void prepare_sample();
  void set_batch(int launches);
  void choose_batch();
  void launch_batch();
  [[nodiscard]] std::int64_t operations() const;
  Readings time_batches(std::size_t count, const std::function<void()>& meanwhile);

  DeviceSession& session_;
  Trial& trial_;
  VariedTrial* varied_;  // The same, if it is one.
  Traits traits_;
  LaunchMode launch_;
  BlockerKind surest_;
  const CalibratedTimer& timer_;
  Evictor* evictor_;
  Method method_;
  std::unique_ptr<Graph> graph_;
};

}  // namespace gpubench

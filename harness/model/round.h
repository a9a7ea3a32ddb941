// What one process found when it measured one case.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/measure_settings.h"
#include "model/work.h"

namespace gpubench {

// What holds a stream back until a sample is queued, from the surest to the weakest.
enum class BlockerKind : std::uint8_t { flag, delay, none };
enum class StopReason : std::uint8_t { precise, count, max_time, sample_limit, time_limit };

template <>
inline constexpr auto kEnumNames<BlockerKind> = names("flag", "delay", "none");
template <>
inline constexpr auto kEnumNames<StopReason> =
    names("precise", "count", "max_time", "sample_limit", "time_limit");

// Both are stored, and neither is subtracted.
struct Calibration {
  double tick = 0;
  double empty = 0;  // The reading with nothing between start and stop.
};

// The choices that `auto` made in a case's first round, and that its later rounds repeat.
struct Method {
  TimerKind timer = TimerKind::host;
  BlockerKind gate = BlockerKind::none;
  int launches_per_sample = 1;

  [[nodiscard]] bool times_as(const Method& other) const {
    return timer == other.timer && gate == other.gate;
  }
};

// What a round measured in lock step with other workers, after its own samples.
struct Turns {
  std::uint32_t id = 0;  // Rounds of one device that share it took their turns together.
  // Seconds for one launch in each turn, by the case's statistic. Partners' turns with the same
  // index are adjacent in time.
  std::vector<double> times;
  double mean = 0;  // Of all their samples, without the waits for a processor.
};

// Of all the runs of one kernel, or of all copies or fills.
struct KernelTime {
  double count = 0;
  double seconds = 0;
};
using KernelTotals = std::map<std::string, KernelTime>;

inline void add_scaled(KernelTotals& to, const KernelTotals& more, double factor) {
  for (const auto& [name, time] : more) {
    to[name].count += factor * time.count;
    to[name].seconds += factor * time.seconds;
  }
}

struct Round {
  std::vector<double> samples;  // Seconds for one launch, in the order taken.
  std::vector<int> throttled;   // The indices of samples taken while the device was throttling.
  Method method;
  Calibration calibration;
  std::int64_t warmup_launches = 0;
  // Those whose outputs were compared with the right answer. Absent if a file does not say.
  std::optional<std::int64_t> checked_launches;
  // Absent if there was too little to tell, as always after a warm-up of fixed length without
  // drift.
  std::optional<bool> steady;
  StopReason stop = StopReason::precise;
  std::int64_t evicted_bytes = 0;  // Read before each sample.
  double wall_seconds = 0;         // Of warm-up and sampling.
  // Of those, how long threads waited for a processor. Only the host's clock would see it.
  std::optional<double> preempted_seconds;
  std::optional<double> cycles_per_s;     // The clock as the workload itself measured it.
  std::optional<double> peak_flop_per_s;  // Likewise, the rate of bare multiply-adds.
  // Only for work that is bound by power: the mean of the sensor's readings during the samples,
  // and the energy of one launch in a long run of them.
  std::optional<double> clock_hz;
  std::optional<double> joules;
  // What the host takes to queue one launch. Only for users' functions, and a tracing timer.
  std::optional<double> host_seconds;
  std::optional<double> first_call_seconds;  // Of Python: importing, setting up and calling once.
  KernelTotals kernels;                      // In one launch, from a tracing timer.
  Telemetry telemetry;
  int position = 0;  // In the round's shuffled order.
  std::optional<Turns> turns;
};

}  // namespace gpubench

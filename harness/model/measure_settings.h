// The keys under `measure:`.
#pragma once

#include <cstdint>
#include <optional>

#include "model/device_info.h"

namespace gpubench {

enum class CacheState : std::uint8_t { cold, warm };

template <>
inline constexpr auto kEnumNames<CacheState> = names("cold", "warm");

enum class TimerKind : std::uint8_t { event, globaltimer, host, cupti };
enum class LaunchMode : std::uint8_t { stream, graph };
enum class Statistic : std::uint8_t { median, mean, min };

template <>
inline constexpr auto kEnumNames<TimerKind> = names("event", "globaltimer", "host", "cupti");
template <>
inline constexpr auto kEnumNames<LaunchMode> = names("stream", "graph");
template <>
inline constexpr auto kEnumNames<Statistic> = names("median", "mean", "min");

// What is absent is `auto`.
struct MeasureSettings {
  TimerKind timer = TimerKind::event;
  bool timer_forced = false;  // Otherwise the best that works on the device is used.
  CacheState cache = CacheState::cold;
  LaunchMode launch = LaunchMode::stream;
  Statistic statistic = Statistic::median;
  int rounds = 5;
  std::optional<int> warmup_launches;
  std::optional<double> warmup_seconds;
  std::optional<int> samples;
  std::optional<int> launches_per_sample;
  double precision = 0.005;
  double max_time = 1;
  double timeout = 60;

  [[nodiscard]] bool automatic_warm_up() const { return !warmup_launches && !warmup_seconds; }
};

// The least that a cold sample must read to displace the device's caches.
inline std::int64_t cache_bytes_to_evict(const DeviceInfo& device) {
  constexpr std::int64_t kLargestKnown = std::int64_t{256} << 20U;
  return device.cache_bytes > 0 ? device.cache_bytes : kLargestKnown;
}

}  // namespace gpubench

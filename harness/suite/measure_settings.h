// The keys under `measure:`.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "device/device_info.h"
#include "workload/schema.h"

namespace gpubench {

enum class TimerKind : std::uint8_t { event, globaltimer, host };
enum class LaunchMode : std::uint8_t { stream, graph };
enum class Statistic : std::uint8_t { median, mean, min };

template <>
inline constexpr auto kEnumNames<TimerKind> = names("event", "globaltimer", "host");
template <>
inline constexpr auto kEnumNames<LaunchMode> = names("stream", "graph");
template <>
inline constexpr auto kEnumNames<Statistic> = names("median", "mean", "min");

inline constexpr auto kMeasureKeys =
    names("timer", "cache", "launch", "rounds", "warmup", "samples", "launches_per_sample",
          "statistic", "precision", "max_time", "timeout");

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
  // Throws InputError.
  void set(std::string_view key, std::string_view text);
};

// A share such as `5%` or `0.05`, above zero and below one. Throws InputError.
double parse_share(std::string_view text, std::string_view what);

// The least that a cold sample must read to displace the device's caches.
inline std::int64_t cache_bytes_to_evict(const DeviceInfo& device) {
  constexpr std::int64_t kLargestKnown = std::int64_t{256} << 20U;
  return device.cache_bytes > 0 ? device.cache_bytes : kLargestKnown;
}

}  // namespace gpubench

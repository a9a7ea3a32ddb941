#include "results/impossible_rates.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "core/units.h"
#include "device/ceilings.h"
#include "results/summary.h"
#include "workload/roles.h"

namespace gpubench {
namespace {

// Of a list such as "0-15,32".
int count_processors(const std::string& list) {
  constexpr double kMost = 1 << 20;
  double count = 0;
  for (const std::string& range : split(list, ',')) {
    char* rest = nullptr;
    const double first = std::strtod(range.c_str(), &rest);
    count += *rest == '-' ? std::strtod(rest + 1, nullptr) - first + 1 : 1;
  }
  return count > 0 ? static_cast<int>(std::min(count, kMost)) : 0;
}

// A container's quota lowers `processors`, but a short burst may use all that affinity allows.
Ceilings ceilings_in(const Context& context, const DeviceInfo& device) {
  if (device.is_gpu || device.processors <= 0) return ceilings_of(device);
  return ceilings_of(
      {.backend = device.backend,
       .processors = std::max(device.processors, count_processors(context.cpu_affinity))});
}

// A built-in workload with a size touches each byte once, so what the cache cannot hold must
// cross the memory's bus. Others may count the same bytes many times.
double seconds_on_bus(const Case& item, const DeviceInfo& device, const Context& context) {
  constexpr double kMargin = 2;
  const bool streams = context.tool.empty() && item.workload != kUsersWorkload &&
                       find_param(item, ParamRole::size) != nullptr;
  if (!streams || !item.work.peak_bytes_per_s || device.cache_bytes <= 0) return 0;
  const double uncached = item.work.read_bytes + item.work.written_bytes -
                          (kMargin * static_cast<double>(device.cache_bytes));
  return uncached / (kMargin * *item.work.peak_bytes_per_s);
}

// A coarse timer may read up to a tick short.
bool took_less(const Round& round, Statistic statistic, double seconds) {
  const double least = seconds - (round.calibration.tick / round.method.launches_per_sample);
  return !round.samples.empty() && std::ranges::min(round.samples) < least &&
         of_each_round({&round, 1}, statistic).front() < least;
}

const char* likely_cause(const Case& item, const Context& context) {
  if (!context.tool.empty()) return "the benchmark overstates its work, or did not time all of it";
  return item.workload == kUsersWorkload
             ? "check the formulas of 'work', and that every launch does all of it"
             : "the timer or the driver is at fault";
}

}  // namespace

std::optional<Note> find_impossible_rate(const Case& item, const DeviceInfo& device,
                                         const Context& context, std::span<const Round> rounds) {
  const Work& work = item.work;
  const Ceilings ceilings = ceilings_in(context, device);
  const double bytes = std::max(work.payload_bytes, work.read_bytes + work.written_bytes);
  const double for_bytes =
      std::max(bytes / ceilings.bytes_per_s, seconds_on_bus(item, device, context));
  const double for_flops = work.flop_count / ceilings.flop_per_s;
  const double needed = std::max(for_bytes, for_flops);
  if (std::ranges::none_of(rounds, [&](const Round& round) {
        return took_less(round, item.measure.statistic, needed);
      })) {
    return std::nullopt;
  }
  // Neither the time nor the rate is given, so that nobody takes it for a result.
  return Note{"impossible_rate",
              fmt::format("impossible rate: no part of this device can {} in under {}, yet a "
                          "launch was timed at less; {}",
                          for_bytes >= for_flops ? "move " + format_bytes(bytes)
                                                 : fmt::format("do {:.3g} FLOPs", work.flop_count),
                          format_seconds(needed), likely_cause(item, context))};
}

}  // namespace gpubench

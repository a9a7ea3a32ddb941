#include "measure/trace_timer.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "core/units.h"

namespace gpubench {
namespace {

double seconds_between(std::uint64_t from_ns, std::uint64_t to_ns) {
  return 1e-9 * static_cast<double>(static_cast<std::int64_t>(to_ns - from_ns));
}

// A stamp on each side of a sample is traced like any kernel. So the two tell which work is the
// sample's, and give the tracer's clock and the device's the same moments to measure.
class TraceTimer final : public Timer {
 public:
  TraceTimer(Device& device, std::unique_ptr<Timer> stamps)
      : device_(device), tracer_(device.tracer()), stamps_(std::move(stamps)) {}

  void start(std::size_t slot) override { stamps_->start(slot); }
  void stop(std::size_t slot) override { stamps_->stop(slot); }
  void ignore_other_streams(bool ignores) override { ignores_other_streams_ = ignores; }

  Readings read(std::size_t count) override {
    Readings readings = stamps_->read(count);
    device_.synchronize();
    std::vector<Activity> work = tracer_.take();
    const std::vector<Activity> stamps = extract_stamps(work, 2 * count);
    readings.enclosing = readings.seconds;
    readings.enclosing_tick = stamps_->tick();
    for (std::size_t i = 0; i < count; ++i) {
      check_clock(stamps[2 * i], stamps[(2 * i) + 1], readings.enclosing[i]);
      readings.seconds[i] = span_of(work, stamps[2 * i], stamps[(2 * i) + 1], readings.kernels);
    }
    return readings;
  }

 private:
  // The latest so many, in order.
  static std::vector<Activity> extract_stamps(std::vector<Activity>& work, std::size_t count) {
    const auto is_other = [](const Activity& each) { return each.name != kStampKernel; };
    const auto found = std::ranges::partition(work, is_other);
    std::vector<Activity> stamps(found.begin(), found.end());
    work.erase(found.begin(), found.end());
    std::erase_if(stamps, [](const Activity& each) { return !each.queued_ns; });
    if (stamps.size() < count) {
      throw TimerFault(
          "CUPTI has no record of kernels that ran, so another client, such as torch.profiler, may "
          "have taken it over");
    }
    std::ranges::sort(stamps, {}, &Activity::queued_ns);
    stamps.erase(stamps.begin(), stamps.end() - static_cast<std::ptrdiff_t>(count));
    return stamps;
  }

  // Each stamp read the device's clock at some moment while it ran.
  void check_clock(const Activity& first, const Activity& last, double on_device) const {
    constexpr double kRateError = 0.005;
    constexpr double kJitter = 1e-6;
    const double slack = (kRateError * on_device) + kJitter + (2 * stamps_->tick());
    const double least = seconds_between(first.end_ns, last.start_ns);
    const double most = seconds_between(first.start_ns, last.end_ns);
    if (on_device >= least - slack && on_device <= most + slack) return;
    throw TimerFault(fmt::format("the cupti timer gave {} for what took {} on the device's clock",
                                 format_seconds(std::max(least, 0.0)), format_seconds(on_device)));
  }

  double span_of(std::span<const Activity> work, const Activity& first, const Activity& last,
                 KernelTotals& totals) const {
    std::uint64_t start = UINT64_MAX;
    std::uint64_t end = 0;
    for (const Activity& each : work) {
      const bool is_within =
          each.queued_ns ? each.queued_ns > first.queued_ns && each.queued_ns < last.queued_ns
                         : each.start_ns >= first.start_ns && each.start_ns <= last.start_ns;
      if (!is_within || (ignores_other_streams_ && each.stream != first.stream)) continue;
      if (each.start_ns == 0 || each.end_ns < each.start_ns)
        throw TimerFault(fmt::format("CUPTI has no time for {}", in_quotes(each.name)));
      start = std::min(start, each.start_ns);
      end = std::max(end, each.end_ns);
      KernelTime& total = totals[each.name];
      total.count += 1;
      total.seconds += seconds_between(each.start_ns, each.end_ns);
    }
    return end == 0 ? 0 : seconds_between(start, end);
  }

  Device& device_;
  Tracer& tracer_;
  std::unique_ptr<Timer> stamps_;
  bool ignores_other_streams_ = false;
};

}  // namespace

std::unique_ptr<Timer> make_trace_timer(Device& device, std::unique_ptr<Timer> stamps) try {
  return std::make_unique<TraceTimer>(device, std::move(stamps));
} catch (const CaseFailure& failure) {
  throw TimerFault(fmt::format("{}: {}", kCuptiCannotStart, failure.what()));
}

}  // namespace gpubench

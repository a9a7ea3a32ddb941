// The kernels that read the device's clock.
#include "device/simt.h"
#include "measure/kernel_args.h"

namespace gpubench {

// Ends any wait on a clock that has stopped.
constexpr int kMostClockReads = 1 << 20;

GPUBENCH_DEVICE void stamp(const StampArgs& args) { *args.ticks = simt::clock_ticks(); }

// Stores the clock's smallest step, or zero if it never moved.
GPUBENCH_DEVICE void find_tick(const StampArgs& args) {
  constexpr int kSteps = 16;
  std::uint64_t smallest = 0;
  std::uint64_t before = simt::clock_ticks();
  for (int reads = 0, steps = 0; reads < kMostClockReads && steps < kSteps; ++reads) {
    const std::uint64_t now = simt::clock_ticks();
    if (now <= before) continue;
    if (smallest == 0 || now - before < smallest) smallest = now - before;
    ++steps;
    before = simt::clock_ticks();
  }
  *args.ticks = smallest;
}

GPUBENCH_DEVICE void wait_for_ticket(const BlockerArgs& args) {
  // After one expiry the samples behind it are void, so they need not wait as well.
  if (simt::load_from_host(&args.flags->expired) != 0) return;
  constexpr int kMostPolls = 1 << 30;
  const std::uint64_t start = simt::clock_ticks();
  for (int polls = 0; simt::load_from_host(&args.flags->opened) < args.ticket; ++polls) {
    if (simt::clock_ticks() - start > args.patience_ticks || polls == kMostPolls) {
      args.flags->expired = 1;
      return;
    }
  }
}

GPUBENCH_DEVICE void delay(const DelayArgs& args) {
  constexpr std::uint64_t kShortestNap = 64;
  constexpr std::uint64_t kLongestNap = 50'000;
  const std::uint64_t start = simt::clock_ticks();
  for (int reads = 0; reads < kMostClockReads; ++reads) {
    const std::uint64_t waited = simt::clock_ticks() - start;
    if (waited >= args.wait_ticks) break;
    // A nap may last twice as long as asked.
    const std::uint64_t half = (args.wait_ticks - waited) * args.tick_ns / 2;
    simt::nap(static_cast<unsigned>(kShortestNap + (half < kLongestNap ? half : kLongestNap)));
  }
  if (args.nap_ns != 0) simt::nap(args.nap_ns);
}

GPUBENCH_KERNEL(measure_stamp, StampArgs, stamp)
GPUBENCH_KERNEL(measure_tick, StampArgs, find_tick)
GPUBENCH_KERNEL(measure_gate, BlockerArgs, wait_for_ticket)
GPUBENCH_KERNEL(measure_delay, DelayArgs, delay)

}  // namespace gpubench

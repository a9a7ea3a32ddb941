#include "measure/stream_blocker.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "core/stopwatch.h"
#include "measure/kernel_args.h"

namespace gpubench {
namespace {

// A kernel waits for the host to raise a number in mapped memory.
class FlagBlocker final : public StreamBlocker {
 public:
  FlagBlocker(Device& device, Stream& stream)
      : stream_(stream),
        kernel_(device.load<BlockerArgs>(clock_image(), "measure_gate")),
        patience_ticks_(
            static_cast<std::uint64_t>(kPatienceSeconds * device.info().clock_ticks_per_s)),
        buffer_(device.allocate(Memory::pinned, sizeof(BlockerFlags))),
        flags_(*new(buffer_.host().data()) BlockerFlags{}) {}

  void close() override {
    stream_.launch(kernel_, {},
                   {.flags = buffer_.on<BlockerFlags>(stream_),
                    .ticket = ++ticket_,
                    .patience_ticks = patience_ticks_});
  }

  bool open() noexcept override {
    std::atomic_ref(flags_.opened).store(ticket_);
    return true;
  }

  void check() override {
    if (std::atomic_ref(flags_.expired).exchange(0) == 0) return;
    throw BlockerExpired(fmt::format(
        "the gate waited {} s for a sample to be queued, so the work synchronizes, a profiler "
        "blocks launches, or the process was stopped",
        kPatienceSeconds));
  }

 private:
  static constexpr double kPatienceSeconds = 1;

  Stream& stream_;
  Kernel<BlockerArgs> kernel_;
  std::uint64_t patience_ticks_;
  Buffer buffer_;
  BlockerFlags& flags_;
  std::uint32_t ticket_ = 0;
};

// A kernel waits for twice as long as the host needed last time. It hears nothing from the host.
class DelayBlocker final : public StreamBlocker {
 public:
  explicit DelayBlocker(Pause& pause) : pause_(pause) {}

  void close() override {
    since_closed_ = {};
    pause_.enqueue(delay_);
  }

  bool open() noexcept override {
    constexpr double kMargin = 50e-6;
    constexpr double kLongest = 20e-3;
    const double needed = since_closed_.seconds();
    const bool held = needed <= delay_;
    delay_ = std::min((2 * needed) + kMargin, kLongest);
    return held;
  }

 private:
  Pause& pause_;
  Stopwatch since_closed_;
  double delay_ = 1e-3;
};

class NoBlocker final : public StreamBlocker {
 public:
  explicit NoBlocker(Stream& stream) : stream_(stream) {}

  // Otherwise the host's part of a blocking copy would overlap earlier work, and go untimed.
  void close() override { stream_.synchronize(); }
  bool open() noexcept override { return true; }

 private:
  Stream& stream_;
};

}  // namespace

std::unique_ptr<StreamBlocker> make_blocker(BlockerKind kind, Device& device, Stream& stream,
                                            Pause* pause) {
  if (kind == BlockerKind::flag) return std::make_unique<FlagBlocker>(device, stream);
  if (kind == BlockerKind::delay) return std::make_unique<DelayBlocker>(*pause);
  return std::make_unique<NoBlocker>(stream);
}

BlockerKind choose_blocker(const DeviceInfo& device, TimerKind timer, bool blocks_host,
                           std::int64_t operations) {
  if (timer == TimerKind::host || blocks_host || !device.watched_by.empty())
    return BlockerKind::none;
  // A clock bounds the polling. Under Confidential Computing, mapped memory is reportedly managed,
  // and a poll could stall.
  const bool can_poll = device.has_clock() && !device.confidential;
  return can_poll && operations <= kMostBlockedOperations ? BlockerKind::flag : BlockerKind::delay;
}

}  // namespace gpubench

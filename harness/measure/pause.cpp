#include "measure/pause.h"

#include <algorithm>

#include "core/stopwatch.h"
#include "measure/kernel_args.h"

namespace gpubench {
namespace {

class ClockPause final : public Pause {
 public:
  ClockPause(Device& device, Stream& stream)
      : stream_(stream),
        kernel_(device.load<DelayArgs>(clock_image(), "measure_delay")),
        ticks_per_s_(device.info().clock_ticks_per_s) {}

  void enqueue(double seconds) override {
    stream_.launch(kernel_, {},
                   {.wait_ticks = static_cast<std::uint64_t>(seconds * ticks_per_s_),
                    .tick_ns = static_cast<std::uint32_t>(1e9 / ticks_per_s_)});
  }
  void enqueue_nap(std::uint32_t steps) override { stream_.launch(kernel_, {}, {.nap_ns = steps}); }

 private:
  Stream& stream_;
  Kernel<DelayArgs> kernel_;
  double ticks_per_s_;
};

class SpinPause final : public Pause {
 public:
  SpinPause(Device& device, Stream& stream)
      : stream_(stream),
        kernel_(device.load<SpinArgs>(measure_image(), "measure_spin")),
        result_(device.allocate(Memory::device, sizeof(std::uint32_t))) {}

  void enqueue(double seconds) override {
    constexpr double kClockMayRise = 2;
    spin(static_cast<std::int64_t>(kClockMayRise * seconds * rounds_per_s_));
  }
  void enqueue_nap(std::uint32_t steps) override { spin(steps); }

  // The fastest of several long spins, since whatever disturbs one makes it slower.
  void find_rate(int spins) {
    constexpr double kLongEnough = 2e-3;
    constexpr std::int64_t kMostRounds = std::int64_t{1} << 24U;
    std::int64_t rounds = 1024;
    for (int long_spins = 0; long_spins < spins;) {
      const Stopwatch clock;
      spin(rounds);
      stream_.synchronize();
      const double seconds = clock.seconds();
      rounds_per_s_ = std::max(rounds_per_s_, static_cast<double>(rounds) / seconds);
      if (static_cast<double>(rounds) / rounds_per_s_ >= kLongEnough || rounds >= kMostRounds) {
        ++long_spins;
      } else {
        rounds *= 2;
      }
    }
  }

 private:
  void spin(std::int64_t rounds) {
    stream_.launch(kernel_, {}, {.rounds = rounds, .result = result_.on<std::uint32_t>(stream_)});
  }

  Stream& stream_;
  Kernel<SpinArgs> kernel_;
  Buffer result_;
  double rounds_per_s_ = 0;
};

void run_once(Pause& pause, Stream& stream) {
  pause.enqueue_nap(0);
  stream.synchronize();
}

}  // namespace

std::unique_ptr<Pause> make_pause(Device& device, Stream& stream) {
  if (device.info().has_clock()) {
    auto pause = std::make_unique<ClockPause>(device, stream);
    run_once(*pause, stream);
    return pause;
  }
  auto pause = std::make_unique<SpinPause>(device, stream);
  run_once(*pause, stream);                         // A first launch may take long.
  pause->find_rate(device.info().is_gpu ? 50 : 4);  // An idle GPU's clock takes a while to rise.
  return pause;
}

}  // namespace gpubench

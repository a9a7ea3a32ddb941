// Events on a device whose kernels can read no clock, so that only the host's can vouch for them.
#include <chrono>
#include <thread>

#include "backends/backends.h"
#include "measure/device_session.h"
#include "support/support.h"

namespace gpubench {
namespace {

using Clock = std::chrono::steady_clock;
using testing::HasSubstr;

class ScaledEvent final : public Event {
 public:
  explicit ScaledEvent(double scale) : scale_(scale) {}

  void record() override { moment_ = Clock::now(); }
  [[nodiscard]] double seconds_since(const Event& start) const override {
    const Clock::duration truth = moment_ - dynamic_cast<const ScaledEvent&>(start).moment_;
    return scale_ * std::chrono::duration<double>(truth).count();
  }

 private:
  double scale_;
  Clock::time_point moment_;
};

// Runs only the spin kernel, at once, and takes a nanosecond for each round.
class SpinningStream final : public Stream {
 public:
  explicit SpinningStream(double event_scale) : event_scale_(event_scale) {}

  void synchronize() override {}
  void drain() noexcept override {}
  std::unique_ptr<Marker> mark() override { return nullptr; }
  void wait_for(const Marker& /*marker*/) override {}
  std::unique_ptr<Event> make_event() override {
    return std::make_unique<ScaledEvent>(event_scale_);
  }

 private:
  void enqueue_copy(Endpoint /*to*/, Endpoint /*from*/, std::size_t /*bytes*/) override {}
  void enqueue_fill(std::byte* /*to*/, std::uint8_t /*value*/, std::size_t /*bytes*/) override {}
  void enqueue_kernel(void* /*kernel*/, LaunchShape /*shape*/, void* args) override {
    std::this_thread::sleep_for(std::chrono::nanoseconds(static_cast<SpinArgs*>(args)->rounds));
  }

  double event_scale_;
};

class ClocklessDevice final : public Device {
 public:
  explicit ClocklessDevice(double event_scale)
      : Device({.runs_simt = true, .has_events = true}), event_scale_(event_scale) {}

  std::shared_ptr<Stream> make_stream() override {
    return std::make_shared<SpinningStream>(event_scale_);
  }

 private:
  Buffer obtain(Memory memory, std::size_t bytes) override { return cpu_->allocate(memory, bytes); }
  void* load_kernel(const KernelImage& /*image*/, const std::string& entry) override {
    EXPECT_EQ(entry, "measure_spin");
    return nullptr;
  }

  double event_scale_;
  std::unique_ptr<Device> cpu_ = open_device(list_backend("cpu").devices.front());
};

void calibrate_events(double scale) {
  DeviceSession(std::make_unique<ClocklessDevice>(scale)).timer(TimerKind::event);
}

TEST(UnstampedEvents, TrueOnesAreAccepted) { EXPECT_NO_THROW(calibrate_events(1)); }

TEST(UnstampedEvents, OnesThatRunFastOrSlowOrBackwardsAreRefused) {
  const auto fault = [](double scale) {
    return test::error_from<TimerFault>([&] { calibrate_events(scale); });
  };
  EXPECT_THAT(fault(1.2), HasSubstr("longer time than the host's clock"));
  EXPECT_THAT(fault(0.9), HasSubstr("slower than the host's clock"));
  EXPECT_THAT(fault(-1), HasSubstr("negative"));
}

}  // namespace
}  // namespace gpubench

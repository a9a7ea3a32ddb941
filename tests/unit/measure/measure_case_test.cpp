#include "measure/measure_case.h"

#include "backends/backends.h"
#include "kernels/builtin.h"
#include "support/support.h"

namespace gpubench {
namespace {

using testing::ElementsAre;
using testing::Field;

// A copy whose launch waits for the device, though its traits do not admit it.
class SecretlySynchronizing final : public Workload {
 public:
  const WorkloadSchema& schema() const override { return honest_.schema(); }
  void resolve(Params& params, const DeviceInfo& device) const override {
    honest_.resolve(params, device);
  }
  Needs needs(const Params& params, const DeviceInfo& device) const override {
    return honest_.needs(params, device);
  }
  std::unique_ptr<Trial> prepare(const Params& params, Device& device,
                                 Stream& stream) const override {
    return std::make_unique<Waiting>(honest_.prepare(params, device, stream), stream);
  }

 private:
  struct Waiting final : Trial {
    Waiting(std::unique_ptr<Trial> wrapped, Stream& on) : inner(std::move(wrapped)), stream(on) {}
    void launch() override {
      inner->launch();
      stream.synchronize();
    }
    void poison_outputs() override { inner->poison_outputs(); }
    Counters check_outputs() override { return inner->check_outputs(); }

    std::unique_ptr<Trial> inner;
    Stream& stream;
  };

  const Workload& honest_ = find_workload(builtin_workloads(), "memcpy");
};

TEST(GpuDriverGate, OneThatExpiresIsReportedAndItsSamplesAreDiscarded) {
  const std::optional<DeviceInfo> gpu = test::gpu_or_skip();
  if (!gpu) return;
  if (choose_blocker(*gpu, TimerKind::event, false, 1) != BlockerKind::flag)
    GTEST_SKIP() << "the flag gate is not used";
  const SecretlySynchronizing workload;
  RoundRequest request{
      .params = {{"bytes", std::int64_t{4096}}},
      .settings = {
          .cache = CacheState::warm, .warmup_launches = 0, .samples = 3, .launches_per_sample = 1}};
  workload.complete(request.params);
  workload.resolve(request.params, *gpu);

  DeviceSession session(open_device(*gpu));
  const RoundReport report = measure_case(session, workload, request);
  EXPECT_THAT(report.warnings, testing::Contains(Field(&Note::code, Code("gate_timed_out"))));
  EXPECT_EQ(report.round.method.gate, BlockerKind::delay);
  EXPECT_EQ(report.round.samples.size(), 3);
}

TEST(GpuTimers, EachAgreesWithAnotherClock) {
  const std::optional<DeviceInfo> gpu = test::gpu_or_skip();
  if (!gpu) return;
  DeviceSession session(open_device(*gpu));
  const std::vector<TimerCheck> checks = check_timers(session, timers_of(session.device().info()));
  ASSERT_EQ(checks.size(), gpu->has_clock() ? 3 : 2);
  for (const TimerCheck& check : checks) {
    if (check.timer == TimerKind::event && gpu->confidential) continue;
    EXPECT_EQ(check.fault, "") << name_of(check.timer);
    EXPECT_GT(check.calibration.tick, 0);
    // A stand-in's time is not the host's, and the host's may be stretched by anything.
    if (!gpu->has_clock()) {
      EXPECT_GT(check.measured, 0);
      EXPECT_LE(check.measured, 1.01 * check.waited);
    } else if (check.timer != TimerKind::host) {
      EXPECT_NEAR(check.measured / check.waited, 1, 0.02) << name_of(check.timer);
    }
  }
}

TEST(StreamBlocker, TheSurestThatCannotDeadlockIsChosen) {
  const DeviceInfo gpu{.clock_ticks_per_s = 1e9};
  const auto with = [](const DeviceInfo& device, bool blocks_host, std::int64_t operations) {
    return choose_blocker(device, TimerKind::event, blocks_host, operations);
  };
  EXPECT_THAT((std::vector{with(gpu, false, 256), with(gpu, false, 257), with(gpu, true, 1),
                           with({.clock_ticks_per_s = 1e9, .confidential = true}, false, 1),
                           with({}, false, 1), with({.watched_by = "A_PROFILER"}, false, 1)}),
              ElementsAre(BlockerKind::flag, BlockerKind::delay, BlockerKind::none,
                          BlockerKind::delay, BlockerKind::delay, BlockerKind::none));
}

TEST(Evictor, AnUnknownCacheIsTakenToBeTheLargestKnown) {
  EXPECT_EQ(cache_bytes_to_evict({}), 256 << 20);
  DeviceInfo cpu = list_devices({"cpu"}).front().devices.front();
  cpu.cache_bytes = 1 << 20;
  EXPECT_EQ(DeviceSession(open_device(cpu)).evictor().bytes(), 2 << 20);
}

}  // namespace
}  // namespace gpubench

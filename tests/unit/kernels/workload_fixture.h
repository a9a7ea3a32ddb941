// Runs a workload as the harness does, on each kind of device.
#pragma once

#include <fmt/format.h>
#include <hwy/targets.h>

#include <algorithm>
#include <memory>

#include "backends/backends.h"
#include "kernels/builtin.h"
#include "support/support.h"

namespace gpubench::test {

inline DeviceInfo cpu_info() {
  static const DeviceInfo kCpu = list_backend("cpu").devices.front();
  return kCpu;
}

inline std::string describe(const Params& params) {
  std::string text;
  for (const auto& [name, value] : params) text += fmt::format("{}={} ", name, to_text(value));
  return text;
}

inline Params with(Params params, const Params& changes) {
  params.update(changes);
  return params;
}

// What a suite wrote, as it would run on `device`.
inline Params resolved(const Workload& workload, Params params, const DeviceInfo& device) {
  workload.complete(params);
  workload.place(params, device);
  workload.resolve(params, device);
  return params;
}

// The parameter is a Highway target, to which the CPU's kernels are then held, or kOnGpu.
class OnEachDevice : public testing::TestWithParam<std::int64_t> {
 public:
  static constexpr std::int64_t kOnGpu = 0;

  static std::string name(const testing::TestParamInfo<std::int64_t>& place) {
    return place.param == kOnGpu ? "simt" : to_lower(hwy::TargetName(place.param));
  }

 protected:
  void SetUp() override {
    const std::optional<DeviceInfo> info = GetParam() == kOnGpu ? gpu_or_skip() : cpu_info();
    if (!info) return;
    hwy::SetSupportedTargetsForTest(GetParam());
    device = open_device(*info);
    stream = device->make_stream();
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  [[nodiscard]] std::vector<int> thread_counts() const {
    return device->info().runs_simt ? std::vector{1} : std::vector{1, 2, 3};
  }

  std::unique_ptr<Trial> prepare(const Workload& workload, const Params& written) {
    return workload.prepare(resolved(workload, written, device->info()), *device, *stream);
  }

  // Verifies at each thread count, and returns the counters, which must not depend on it.
  Counters verify(const Workload& workload, const Params& written) {
    std::optional<Counters> first;
    for (const int threads : thread_counts()) {
      const Params params = with(written, {{"threads", threads}});
      try {
        Counters counters = prepare(workload, params)->verify();
        counters.erase("threads_used");
        if (!first) first = counters;
        EXPECT_EQ(counters, *first) << describe(params);
      } catch (const CaseFailure& failure) {
        ADD_FAILURE() << describe(params) << failure.what();
      }
    }
    return first.value_or(Counters{});
  }

  // Goes through what timing does, and returns the check's complaint when no launch follows poison.
  std::string complaint_without_a_launch(const Workload& workload, const Params& written) {
    const std::unique_ptr<Trial> trial = prepare(workload, written);
    trial->reset();
    trial->poison_outputs();
    for (int i = 0; i < 3; ++i) trial->launch();
    trial->finish_launches();
    EXPECT_NO_THROW(trial->check_outputs());
    trial->poison_outputs();
    return failure_from(Failure::wrong_result, [&] { trial->check_outputs(); });
  }

  std::unique_ptr<Device> device;
  std::shared_ptr<Stream> stream;
};

#define GPUBENCH_TEST_ON_EACH_DEVICE(Suite)                                                    \
  INSTANTIATE_TEST_SUITE_P(Cpu, Suite, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()), \
                           OnEachDevice::name);                                                \
  INSTANTIATE_TEST_SUITE_P(Gpu, Suite, testing::Values(OnEachDevice::kOnGpu), OnEachDevice::name)

// A trial on the CPU whose buffers a test can reach, to damage them as a faulty kernel would.
class ExposedTrial final : public Device {
 public:
  ExposedTrial(const Workload& workload, const Params& written)
      : Device(cpu_info()),
        trial_(workload.prepare(resolved(workload, written, info()), *this, *stream_)) {}

  Trial* operator->() { return trial_.get(); }
  // The latest allocation of that size.
  std::span<std::byte> buffer_of(std::size_t bytes) { return buffers_.at(bytes); }
  [[nodiscard]] double allocated_bytes() const { return allocated_bytes_; }
  std::string complaint() {
    return failure_from(Failure::wrong_result, [&] { trial_->check_outputs(); });
  }

  std::shared_ptr<Stream> make_stream() override { return cpu_->make_stream(); }

 private:
  Buffer obtain(Memory memory, std::size_t bytes) override {
    Buffer buffer = cpu_->allocate(memory, bytes);
    buffers_[bytes] = {buffer.on(*stream_), bytes};
    allocated_bytes_ += static_cast<double>(bytes);
    return buffer;
  }

  std::unique_ptr<Device> cpu_ = open_device(cpu_info());
  std::shared_ptr<Stream> stream_ = cpu_->make_stream();
  std::map<std::size_t, std::span<std::byte>> buffers_;
  double allocated_bytes_ = 0;
  std::unique_ptr<Trial> trial_;
};

}  // namespace gpubench::test

// A GPU whose work the host does at once, and keeps account of, so that it can be left out of a
// time.
#pragma once

#include <ctime>
#include <functional>
#include <set>
#include <string>

#include "core/stopwatch.h"
#include "device/device.h"
#include "model/case.h"

namespace gpubench {

struct Cost {
  double seconds = 0;
  double cpu_seconds = 0;  // Of all threads.

  template <typename Work>
  void add(const Work& work) {
    const Stopwatch clock;
    const std::clock_t start = std::clock();
    work();
    seconds += clock.seconds();
    cpu_seconds += static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  }
};

// Leaves in memory what a launch of that kernel would.
using MockKernels =
    std::function<void(const std::string& entry, LaunchShape shape, const void* args)>;

class MockGpu final : public Device {
 public:
  MockGpu(DeviceInfo info, Device& cpu, MockKernels kernels);

  // Of launches, copies and fills, and of allocating what a driver would.
  [[nodiscard]] const Cost& cost() const { return cost_; }

  std::shared_ptr<Stream> make_stream() override;

 private:
  class MockStream;

  Buffer obtain(Memory memory, std::size_t bytes) override;
  void* load_kernel(const KernelImage& image, const std::string& entry) override;

  Device& cpu_;
  MockKernels kernels_;
  std::set<std::string> entries_;  // A kernel's handle is the address of its name.
  Cost cost_;
};

// The CPU's kernels in place of a GPU's. Empty for a case that they cannot stand in for.
MockKernels mock_kernels_for(const Case& item, Device& cpu);

}  // namespace gpubench

// The host's share of a suite's first round on one H100: making the data, and checking the outputs.
// The GPU is a mock, and its time is left out.
#include <fmt/format.h>

#include <iostream>

#include "backends/backends.h"
#include "kernels/builtin.h"
#include "mock_gpu.h"
#include "output/console.h"
#include "run/planning.h"
#include "suite/known_devices.h"

namespace gpubench {
namespace {

// What measure_case asks of a trial, with one launch for all the samples.
void go_through_first_round(const Case& item, Device& device) {
  const std::shared_ptr<Stream> stream = device.make_stream();
  const std::unique_ptr<Trial> trial =
      find_workload(builtin_workloads(), item.workload).prepare(item.params, device, *stream);
  trial->verify();
  trial->poison_outputs();
  trial->reset();
  trial->launch();
  trial->finish_launches();
  trial->end_sample();
  trial->check_outputs();
  trial->verify();
}

void report_on(const std::filesystem::path& suite, Device& cpu, Console& console) {
  const auto survey = [](const BackendNames&) { return assume_machine("h100"); };
  const Plan plan = plan_suite({.suite = suite}, builtin_workloads(), survey, console).plan;
  DeviceInfo info = plan.devices.front();
  info.has_events = false;
  Cost host;
  std::size_t measured = 0;
  for (const Case& item : plan.cases) {
    MockKernels kernels = item.to_be_measured() ? mock_kernels_for(item, cpu) : nullptr;
    if (!kernels) continue;
    MockGpu gpu(info, cpu, std::move(kernels));
    host.add([&] { go_through_first_round(item, gpu); });
    host.seconds -= gpu.cost().seconds;
    host.cpu_seconds -= gpu.cost().cpu_seconds;
    ++measured;
  }
  std::cout << fmt::format("{:<16}{:>3} of {:>3} cases{:>8.2f} s{:>8.2f} s of CPU time\n",
                           plan.name, measured, plan.cases.size(), host.seconds, host.cpu_seconds)
            << std::flush;
}

}  // namespace
}  // namespace gpubench

int main(int argc, char** argv) {
  using namespace gpubench;
  Console console;
  try {
    if (argc < 2) throw InputError("usage: host-share SUITE...");
    const std::unique_ptr<Device> cpu = open_device(list_backend("cpu").devices.front());
    for (const char* suite : std::span(argv + 1, argv + argc)) report_on(suite, *cpu, console);
  } catch (const std::exception& error) {
    console.error(error.what());
    return 1;
  }
}

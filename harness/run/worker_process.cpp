#include "run/worker_process.h"

#include <fmt/format.h>
#include <omp.h>
#include <sys/socket.h>

#include <array>
#include <random>
#include <vector>

#include "core/environment.h"
#include "core/errors.h"
#include "device/python.h"

namespace gpubench {
namespace {

// Lets the workers of one command share compiled code that a later command must not trust.
const std::string& run_id() {
  static const std::string kId = [] {
    std::random_device random;
    return fmt::format("{:x}-{:x}-{:x}", random(), random(), random());
  }();
  return kId;
}

Process start_worker_process(const std::string& program, WorkerKind kind, Channel& channel) try {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw CouldNotTell(errno_text());
  }
  channel = Channel(Descriptor(ends[0]));
  const Descriptor theirs(ends[1]);
  ProcessOptions options{
      .program = program.empty() ? "/proc/self/exe" : program,
      // What a driver prints must not land in the results.
      .descriptors = {{kWorkerChannel, theirs.get()}, {STDOUT_FILENO, STDERR_FILENO}},
      .processors = processors_before_openmp_binding(),
      // A terminal signals the whole group, and it is the supervisor that decides what stops.
      .ignores_interruptions = true};
  // By default a thread spins at a barrier for milliseconds, even for one that needs its processor.
  if (!environment("OMP_WAIT_POLICY")) {
    options.environment.emplace("GOMP_SPINCOUNT", "10000");
    if (kind.in_python) options.environment.emplace("KMP_BLOCKTIME", "1");  // conda's OpenMP.
  }
  // HIP's streams share four hardware queues, where copies to seven peers would wait in line.
  options.environment.emplace("GPU_MAX_HW_QUEUES", "8");
  options.environment["GPUBENCH_RUN_ID"] = run_id();
  if (!kind.in_python) return Process({"gpubench", kWorkerCommand}, options);
  options.program.clear();
  return Process(python_command(program, {kWorkerCommand}), options);
} catch (const std::runtime_error& error) {
  throw CouldNotTell(std::string("cannot start a worker process: ") + error.what());
}

}  // namespace

std::optional<cpu_set_t> processors_before_openmp_binding() {
  if (omp_get_proc_bind() == omp_proc_bind_false || omp_get_num_places() == 0) return std::nullopt;
  cpu_set_t all{};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> processors(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, processors.data());
    for (const int processor : processors) CPU_SET(processor, &all);
  }
  return all;
}

WorkerProcess::WorkerProcess(const std::string& program, WorkerKind kind)
    : process_(start_worker_process(program, kind, channel_)) {}

WorkerProcess::~WorkerProcess() {
  constexpr double kTimeToCloseDevice = 5;
  end(kTimeToCloseDevice);
}

std::string WorkerProcess::end(double grace) {
  channel_ = Channel();
  const std::optional<ProcessExit> exit = process_.wait_for(grace);
  process_.kill();
  return exit ? exit->text() : "stopped answering";
}

}  // namespace gpubench

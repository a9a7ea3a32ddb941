// A child that runs gpubench's `worker` command, or a Python that does the same. It never outlives
// this object or this process.
#pragma once

#include <optional>
#include <string>

#include "core/process.h"
#include "run/channel.h"
#include "run/worker_kind.h"

namespace gpubench {

inline constexpr const char* kWorkerCommand = "worker";

// The processors for a child, if it must not inherit ours. With OMP_PROC_BIND, OpenMP binds this
// process to one place as it loads, and a child would run its whole team there.
std::optional<cpu_set_t> processors_before_openmp_binding();

class WorkerProcess {
 public:
  // Of this program, if `program` is empty. Throws CouldNotTell.
  WorkerProcess(const std::string& program, WorkerKind kind);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  Channel& channel() { return channel_; }
  // Hangs up, and kills it unless it has left after `grace` seconds. Says how it ended.
  std::string end(double grace);

 private:
  Channel channel_;
  Process process_;
};

}  // namespace gpubench

// A child that runs this program's `worker` command. It never outlives this object or this process.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "run/channel.h"

namespace gpubench {

inline constexpr const char* kWorkerCommand = "worker";

// For a child, between fork and exec. With OMP_PROC_BIND, OpenMP binds this process to one place as
// it loads, and a child that inherited that would run its whole team there.
void undo_openmp_binding();

class WorkerProcess {
 public:
  // Throws CouldNotTell.
  WorkerProcess();
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  Channel& channel() { return channel_; }
  // Hangs up, and kills it unless it has left after `grace` seconds. Says how it ended.
  std::string end(double grace);

 private:
  std::optional<int> wait_for_exit(double seconds) const;

  pid_t pid_ = 0;
  Channel channel_;
};

}  // namespace gpubench

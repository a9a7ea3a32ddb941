// A child that runs this program's `worker` command. It never outlives this object or this process.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "run/channel.h"

namespace gpubench {

inline constexpr const char* kWorkerCommand = "worker";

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

// The supervisor's handle on a worker, which alone may load a driver.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "measure/measure_case.h"
#include "run/worker_process.h"

namespace gpubench {

// For a driver to list its devices, or to open one.
inline constexpr double kDefaultDriverTimeout = 60;

// Each call throws CaseFailure if the worker fails, dies, or is silent for `timeout` seconds. It is
// of no further use after any exception.
class Worker {
 public:
  // Called several times a second with the seconds of silence so far. May throw to abandon a call.
  using WhileWaiting = std::function<void(double silence)>;

  explicit Worker(WhileWaiting while_waiting) : while_waiting_(std::move(while_waiting)) {}

  BackendReport list_backend(std::string_view name, double timeout);
  void open(const DeviceInfo& device, double timeout);
  RoundReport measure(const RoundRequest& request);
  std::vector<TimerCheck> check_timers(double timeout);

 private:
  template <typename Answer, typename Argument>
  Answer ask(auto order, const Argument& argument, double timeout);
  std::string await_line(double timeout);

  WorkerProcess process_;
  WhileWaiting while_waiting_;
};

// The other side: serves orders until the supervisor hangs up.
void serve_as_worker(Workloads workloads);

}  // namespace gpubench

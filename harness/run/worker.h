// The supervisor's handle on a worker, which alone may load a driver.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/stopwatch.h"
#include "measure/measure_case.h"
#include "run/worker_process.h"

namespace gpubench {

// For a driver to list its devices, or to open one.
inline constexpr double kDefaultDriverTimeout = 60;

// How long to wait for a worker between looks at the clock and for interruptions.
inline constexpr int kPollMilliseconds = 50;

// Each call throws CaseFailure if the worker fails, dies, or is silent for `timeout` seconds. It is
// of no further use after any exception.
class Worker {
 public:
  // Called several times a second with the seconds of silence so far. May throw to abandon a call.
  using WhileWaiting = std::function<void(double silence)>;

  // `program` is another build of gpubench, or empty for this one.
  explicit Worker(WhileWaiting while_waiting, const std::string& program = "", WorkerKind kind = {})
      : process_(program, kind), while_waiting_(std::move(while_waiting)) {}

  BackendReport list_backend(std::string_view name, double timeout);
  void open(const DeviceInfo& device, double timeout);
  [[nodiscard]] bool is_on_gpu() const { return is_on_gpu_; }
  RoundReport measure(const RoundRequest& request);
  std::vector<TimerCheck> check_timers(const std::vector<TimerKind>& timers, double timeout);
  // The version and file of a vendor's library, by its name. It needs no open device.
  std::string describe_library(std::string_view name, const DeviceInfo& device, double timeout);

  // `measure` in steps, to drive several workers at once. `poll` waits at most that long, and gives
  // the report when there is one.
  void start(const RoundRequest& request);
  std::optional<RoundReport> poll(int milliseconds);
  // What the worker said when it began to wait for its partners. Absent unless it is waiting.
  [[nodiscard]] const std::optional<TurnReport>& waiting() const { return waiting_; }
  // Lets a waiting worker take a turn, or else go on with its round.
  void release(const std::optional<TurnOrder>& turn = std::nullopt);

  // Compiles a case's sources into the cache, which needs no open device. `has_compiled` waits at
  // most that long.
  void start_compiling(const Case& item, const DeviceInfo& device, double timeout);
  bool has_compiled(int milliseconds);

 private:
  template <typename Answer, typename Argument>
  Answer ask(auto order, const Argument& argument, double timeout);
  void send(auto order, const auto& argument, double timeout);
  template <typename Answer>
  std::optional<Answer> receive(int milliseconds);
  std::optional<std::string> next_line(int milliseconds);

  WorkerProcess process_;
  WhileWaiting while_waiting_;
  bool is_on_gpu_ = false;
  double timeout_ = 0;
  bool is_in_long_step_ = false;
  double silence_ = 0;
  Stopwatch since_look_;
  std::optional<TurnReport> waiting_;
};

// The other side: serves orders until the supervisor hangs up.
void serve_as_worker(Workloads workloads);

}  // namespace gpubench

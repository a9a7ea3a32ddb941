#include "measure/energy.h"

#include "core/heartbeat.h"
#include "core/stopwatch.h"

namespace gpubench {
namespace {

// Keeps one batch queued behind the one that runs, so that the device works while the host reads.
class UnbrokenRun {
 public:
  UnbrokenRun(Stream& stream, Trial& trial) : stream_(stream), trial_(trial) { queue_batch(); }

  void finish_batch() {
    constexpr double kBatchSeconds = 0.015;  // Longer than a reading takes.
    constexpr int kLargestBatch = 256;
    const Stopwatch clock;
    const std::unique_ptr<Marker> running = std::move(latest_);
    const std::int64_t launches = queued_;
    queue_batch();
    running->wait();
    finished_ = launches;
    if (clock.seconds() < kBatchSeconds && batch_ < kLargestBatch) batch_ += 1 + (batch_ / 4);
    heartbeat();
  }

  [[nodiscard]] std::int64_t finished() const { return finished_; }

 private:
  void queue_batch() {
    for (int i = 0; i < batch_; ++i) trial_.launch();
    queued_ += batch_;
    latest_ = stream_.mark();
  }

  Stream& stream_;
  Trial& trial_;
  std::unique_ptr<Marker> latest_;
  int batch_ = 1;
  std::int64_t queued_ = 0;
  std::int64_t finished_ = 0;
};

}  // namespace

// Both ends are just after a step of the counter, so each is late by at most one batch.
std::optional<double> measure_joules(DeviceSession& session, Trial& trial) {
  constexpr double kSettling = 0.3;
  constexpr double kShortest = 2;
  constexpr int kFewestBatches = 50;
  struct Step {
    double joules;
    std::int64_t launches;
    double seconds;
    int batches;
  };
  std::optional<double> previous = session.device().energy_joules();
  if (!previous) return std::nullopt;
  std::optional<Step> first;
  std::optional<double> joules;
  UnbrokenRun run(session.stream(), trial);
  const Stopwatch clock;
  for (int batches = 0; !joules && clock.seconds() < kLongestEnergyRun; ++batches) {
    run.finish_batch();
    const std::optional<double> count = session.device().energy_joules();
    if (!count || count < previous) break;
    if (std::exchange(previous, count) == count || clock.seconds() < kSettling) continue;
    const Step step{*count, run.finished(), clock.seconds(), batches};
    if (!first) first = step;
    if (step.seconds - first->seconds >= kShortest && batches - first->batches >= kFewestBatches)
      joules = (step.joules - first->joules) / static_cast<double>(step.launches - first->launches);
  }
  session.stream().synchronize();
  return joules;
}

}  // namespace gpubench

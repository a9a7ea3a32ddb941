#include "model/trace.h"

#include <chrono>

#include "model/machine.h"

namespace standin {

std::uint32_t Trace::NoteSubmission() {
  if (!is_on_) return 0;
  if (std::exchange(latest_noted_, calls_) != calls_) {
    const std::chrono::duration<double, std::nano> now =
        std::chrono::steady_clock::now().time_since_epoch();
    records_.push_back({.correlation = calls_, .start_ns = now.count(), .end_ns = now.count()});
  }
  return calls_;
}

void Trace::NoteWork(const Operation& operation, TracedKind kind, double start_ns,
                     const std::string& name) {
  if (operation.correlation == 0) return;
  records_.push_back({.kind = kind,
                      .correlation = operation.correlation,
                      .start_ns = start_ns,
                      .end_ns = operation.end_ns(),
                      .device = static_cast<std::uint32_t>(operation.context->device.ordinal),
                      .stream = operation.stream_id,
                      .name = name});
}

}  // namespace standin
